package org.junit.runner;

import java.lang.annotation.Annotation;
import java.util.ArrayList;
import java.util.Collection;

/** Like the other stubs, it only lets the worker compile. The project's own JUnit has the real one. */
public abstract class Description {
    public abstract boolean isTest();

    public abstract ArrayList<Description> getChildren();

    public abstract Collection<Annotation> getAnnotations();

    public abstract String getClassName();

    public abstract String getMethodName();
}
