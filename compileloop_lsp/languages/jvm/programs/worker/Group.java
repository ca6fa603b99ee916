package compileloop.worker;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Tests that run with one set-up, and within one limit. */
record Group(String name, long mostSteps, long mostMillis, List<Framework.Test> tests) {
    /** There are six fields for each test. */
    static Collection<Group> listed(List<String> fields) {
        Map<String, Group> groups = new LinkedHashMap<>();
        for (int i = 0; i < fields.size(); i += 6) {
            long steps = Long.parseLong(fields.get(i + 1)), millis = Long.parseLong(fields.get(i + 2));
            Group group = groups.computeIfAbsent(fields.get(i), name -> new Group(name, steps, millis, new ArrayList<>()));
            group.tests.add(new Framework.Test(fields.get(i + 3), fields.get(i + 4), fields.get(i + 5)));
        }
        return groups.values();
    }
}
