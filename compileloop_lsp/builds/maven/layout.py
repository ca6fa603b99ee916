"""Turns the listener's facts about modules into a Layout."""

import re
from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from compileloop_lsp.builds.built_resources import built_resources
from compileloop_lsp.builds.checking_code import JAVA_ASSERTION, java_checking_code
from compileloop_lsp.builds.javac import generated_sources
from compileloop_lsp.builds.maven.events import Events, ModuleFacts, Setting, SourceFacts
from compileloop_lsp.builds.maven.poms import POM
from compileloop_lsp.builds.maven.surefire import (
    NESTED_CLASSES,
    USUAL_TESTS,
    added_jars,
    runs_more,
    source_patterns,
)
from compileloop_lsp.builds.other_classes import other_classes
from compileloop_lsp.builds.places import Places
from compileloop_lsp.builds.style import GOOGLE_FORMAT, SPOTLESS, SPRING_FORMAT
from compileloop_lsp.core.layout import Compilation, Formatter, Layout, Module, SourceSet, TestSetup, is_under

_PROCESSOR_OUTPUT = ("annotations", "test-annotations")
_LATE_PHASE = re.compile(r"package|integration-test|verify|install|deploy|site|clean|^test$|^none$")
_ADDS_NO_CODE = re.compile(
    r"\b(?:enforcer|checkstyle|pmd|spotbugs|spotless|jacoco|surefire|failsafe|jar|source|javadoc|gpg|assembly"
    r"|shade|spring-boot|git-commit-id|flatten)-(?:maven-)?plugin$"
)
_FORMATTERS = {
    "com.diffplug.spotless:spotless-maven-plugin": (SPOTLESS, "apply"),
    "io.spring.javaformat:spring-javaformat-maven-plugin": (SPRING_FORMAT, "apply"),
    "com.spotify.fmt:fmt-maven-plugin": (GOOGLE_FORMAT, "format"),
}
_USUAL_PHASES = {SPRING_FORMAT: "validate"}
_BEYOND: dict[str, tuple[str, ...]] = {"verify": ("install", "deploy", "site")}
_BEYOND["package"] = (*_BEYOND["verify"], "pre-integration-test", "integration-test", "verify")
_BEYOND["test"] = (*_BEYOND["package"], "prepare-package", "package")
_OTHER_COMPILER = re.compile(r"kotlin|gmaven|groovy|scala|aspectj")


def read_layout(events: Events, places: Places, goal: str = "test") -> Layout:
    modules = events.modules
    needs = {name: [need for need in facts.needs if need in modules] for name, facts in modules.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:  # a plugin that is built here and also used here, in its last released version
        order = list(modules)
    upstream: dict[str, set[str]] = {}
    for name in order:
        upstream[name] = {*needs[name], *(far for near in needs[name] for far in upstream.get(near, ()))}
    # The same order after every build, whichever modules it resolved: the warm compiler starts afresh on a change.
    order = sorted(modules, key=lambda name: len(upstream[name]))
    in_order = {name: tuple(other for other in order if other in upstream[name] - {name}) for name in order}
    described = _with_other_classes(
        [_module(modules[name], in_order[name], events, places, goal) for name in order], events, places
    )
    layout = Layout(
        described,
        embedded_test=JAVA_ASSERTION,
        managed=tuple(
            sorted((each for each in events.managed if each.versions), key=lambda each: each.modules)
        ),
        repository=str(events.repository or "") if places.shares_disk else "",
    )

    def test_scoped(user: Module, used: Module) -> bool:
        return used.name not in modules[user.name].needed_by_main

    return replace(layout, checking_code=java_checking_code(places.snapshot, layout, test_scoped))


def compiler_setting(facts: ModuleFacts, compiler: Setting, name: str) -> str:
    return compiler.child(name).value or facts.properties.get(f"maven.compiler.{name}", "")


def _module(
    facts: ModuleFacts, upstream: tuple[str, ...], events: Events, places: Places, goal: str
) -> Module:
    surefire, pom, tests_output = facts.surefire, places.file(facts.pom), places.path(facts.test_output)
    outputs = [
        ([places.path(output)], [*map(places.path, sources.resources)])
        for output, sources in ((facts.main_output, facts.main), (facts.test_output, facts.test))
        if output
    ]
    return Module(
        name=facts.name,
        folder=places.path(facts.folder),
        main=_source_set(facts, facts.main, places),
        test=_source_set(facts, facts.test, places),
        upstream=upstream,
        selected=facts.selected,
        dependencies=tuple(facts.jars),
        is_complete=_is_complete(facts, events, goal),
        jdk=facts.jdk,
        # A plugin, such as Flatten, may put a file of its own making in the pom's place.
        build_file=pom if pom and "/." not in f"/{pom}" else places.path(str(Path(facts.folder, POM))),
        formatter=_formatter(facts, goal),
        address=f"{facts.name}:{facts.version}",
        uses_tests_of=_test_jars(facts, upstream, events),
        test_setup=TestSetup(
            working_folder=places.path(str(Path(facts.folder, surefire.child("workingDirectory").value))),
            resource_roots=tuple(map(places.path, facts.test.resources + facts.main.resources)),
            main_resource_roots=tuple(map(places.path, facts.main.resources)),
            system_properties={c.name: c.value for c in surefire.child("systemPropertyVariables").children},
            environment={c.name: c.value for c in surefire.child("environmentVariables").children},
            jvm_arguments=surefire.child("argLine").value or facts.properties.get("argLine", ""),
            output_folder=tests_output,
            built_resources=built_resources(outputs, tests_output, places),
            includes=source_patterns(surefire.values("includes"), usual=USUAL_TESTS),
            excludes=source_patterns(surefire.values("excludes"), usual=NESTED_CLASSES),
            tags=_tags(facts, "groups"),
            excluded_tags=_tags(facts, "excludedGroups"),
            runtime=tuple(added_jars(facts.jars, events.stamps)),
            runs_more=runs_more(facts, goal),
        ),
    )


def _test_jars(facts: ModuleFacts, upstream: tuple[str, ...], events: Events) -> tuple[str, ...]:
    """Its own, and those that come with another module's main code."""
    others = (events.modules[name] for name in upstream)
    handed_on = {name for other in others for name in other.test_jars if name in other.needed_by_main}
    return tuple(name for name in upstream if name in facts.test_jars or name in handed_on)


def _tags(facts: ModuleFacts, name: str) -> tuple[str, ...]:
    listed = facts.surefire.child(name).value or facts.properties.get(name, "")
    return tuple(filter(None, map(str.strip, listed.split(","))))


def _formatter(facts: ModuleFacts, our_goal: str) -> Formatter | None:
    """Its settings may lie in an execution."""
    for plugin in (plugin for plugin in facts.plugins if plugin in _FORMATTERS):
        name, goal = _FORMATTERS[plugin]
        own = [(id, phase) for artifact, id, phase in facts.executions if plugin.endswith(f":{artifact}")]
        steps = tuple(f"{plugin}:{goal}@{id}" for id, phase in own if phase != "none")
        phases = {phase or _USUAL_PHASES.get(name, "verify") for _, phase in own} - {"none"}
        is_reached = any(phase not in _BEYOND[our_goal] for phase in phases)
        if steps or not own:
            return Formatter(name, steps or (f"{plugin}:{goal}",), facts.name, bool(steps), is_reached)
    return None


def _with_other_classes(modules: list[Module], events: Events, places: Places) -> tuple[Module, ...]:
    mixed = [
        facts
        for facts in events.modules.values()
        if places.shares_disk and any(_OTHER_COMPILER.search(plugin) for plugin, _, _ in facts.executions)
    ]
    main = {facts.name: other_classes(Path(facts.main_output)) for facts in mixed}
    test = {facts.name: other_classes(Path(facts.test_output)) for facts in mixed}

    def extended(module: Module) -> Module:
        jars = [jar for name in (module.name, *module.upstream) for jar in main.get(name, ())]
        for_tests = (*test.get(module.name, ()), *jars, *module.test.class_path)
        return replace(
            module,
            main=replace(module.main, class_path=(*jars, *module.main.class_path)),
            test=replace(module.test, class_path=for_tests),
        )

    return tuple(map(extended, modules))


def _is_complete(facts: ModuleFacts, events: Events, goal: str) -> bool:
    """Any plugin that we do not know may add sources, until the build has got past it."""
    early = [
        plugin
        for plugin, name, phase in facts.executions
        if not (_LATE_PHASE.search(phase) or _ADDS_NO_CODE.search(plugin))
        and not (name.startswith("default-") and plugin.startswith("maven-"))
    ]
    steps = (step for step in events.steps.values() if step.module == facts.name)
    have_run = facts.name in events.succeeded or any(step.kind == "testCompile" for step in steps)
    # No description holds the classes that another compiler or a relocation will make.
    has_other_classes = (facts.relocations and goal != "test") or any(map(_OTHER_COMPILER.search, early))
    return facts.resolved and not has_other_classes and (have_run or not early)


def _source_set(facts: ModuleFacts, sources: SourceFacts, places: Places) -> SourceSet:
    is_test, build = sources is facts.test, places.path(facts.build_folder)

    def roots_of(compiler: Setting) -> list[str]:
        given = compiler.values("compileSourceRoots") or sources.roots
        return list(dict.fromkeys(places.path(str(Path(facts.folder, root))) for root in given))

    def is_written(root: str) -> bool:
        return build != places.path(facts.folder) and is_under(root, build)

    def compilation(compiler: Setting) -> Compilation:
        output = compiler.child("outputDirectory").value.replace("\\", "/")
        return Compilation(
            roots=tuple(root for root in roots_of(compiler) if not is_written(root)),
            compiler_options=tuple(_options(facts, compiler, is_test=is_test)),
            includes=compiler.values("testIncludes" if is_test else "includes"),
            excludes=compiler.values("testExcludes" if is_test else "excludes"),
            is_versioned=compiler.child("multiReleaseOutput").value == "true" or "/versions/" in output,
        )

    first = compilation(sources.compiler)
    # An execution that only compiles the same sources again adds nothing.
    others = [
        other
        for other in map(compilation, sources.others)
        if first.includes or first.excludes or not set(other.roots) <= set(first.roots)
    ]
    written = filter(is_written, roots_of(sources.compiler))
    generated = [root for root in written if root.rpartition("/")[2] not in _PROCESSOR_OUTPUT]
    return SourceSet(
        roots=tuple(dict.fromkeys(root for each in (first, *others) for root in each.roots)),
        class_path=tuple(jar.jar for jar in facts.jars if is_test or jar.scope not in ("test", "runtime")),
        compiler_options=first.compiler_options,
        processor_path=tuple(sources.processors),
        includes=first.includes,
        excludes=first.excludes,
        generated=generated_sources(generated, places),
        compilations=(first, *others) if others else (),
    )


def _options(facts: ModuleFacts, compiler: Setting, *, is_test: bool) -> Iterator[str]:
    def setting(name: str) -> str:
        for_tests = compiler_setting(facts, compiler, f"test{name.capitalize()}") if is_test else ""
        return for_tests or compiler_setting(facts, compiler, name)

    if release := setting("release"):
        yield from ("--release", release)
    else:  # the plugin's default is 1.8
        yield from ("-source", setting("source") or "1.8", "-target", setting("target") or "1.8")
    for name, option in (
        ("parameters", "-parameters"),
        ("enablePreview", "--enable-preview"),
        ("showDeprecation", "-deprecation"),
        ("failOnWarning", "-Werror"),
    ):
        if setting(name) == "true":
            yield option
    if setting("showWarnings") == "false" and setting("failOnWarning") != "true":
        yield "-nowarn"
    if proc := setting("proc"):
        yield f"-proc:{proc}"
    if processors := compiler.values("annotationProcessors"):
        yield from ("-processor", ",".join(processors))
    extra = (
        *compiler.values("compilerArgs"),
        *compiler.child("compilerArgument").value.split(),
    )
    yield from (argument for argument in extra if not argument.startswith("-J"))
