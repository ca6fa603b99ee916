"""What stands for Java's methods and exceptions in Python. The translator is told, and the replay expects it."""

CONVENTIONS = """\
The calls that the Java tests made were recorded, also with other arguments, and are replayed against your code. \
It must give the same results, exceptions and changes to its arguments for any input, so keep to these conventions. \
Write for Python 3.11. The `__init__.py` files exist.
- Every method that is not private keeps its class and its parameters' order. Overloads share one name, and \
constructors one `__init__`. Varargs are `*args`. A getter or setter may be a property.
- toString, equals and hashCode are `__str__`, `__eq__` and `__hash__`. compareTo may be the comparison operators, \
iterator `__iter__`, and size `__len__`. An Iterator is a Python iterator, and a lambda a callable.
- null and an empty Optional are None, and any other Optional is its value. A char is a str of one character, \
byte[] is bytes, and other arrays are lists. BigDecimal is a Decimal with the same scale, and a RoundingMode is the \
constant in `decimal`. Dates and times are those of `datetime`. A Reader, Writer or StringBuilder that a caller \
gives is an io.StringIO, and a stream of bytes an io.BytesIO. An enum is an enum.Enum with the same names.
- Where Java gives the same object again, such as a constant or a cached one, so does the port.
- Whole numbers overflow, shift, divide and leave a remainder as in Java. Numbers in texts are written as in Java.
- The project's exceptions keep their names, and all that it throws keeps its message. IllegalArgumentException and \
NumberFormatException are ValueError, IllegalStateException is RuntimeError, NullPointerException and \
ClassCastException TypeError, IndexOutOfBoundsException and EmptyStackException IndexError, \
NoSuchElementException LookupError, ArithmeticException ArithmeticError, \
UnsupportedOperationException NotImplementedError, and IOException OSError."""

# The first of each is the one to name. An exception that is not here goes by its nearest superclass that is.
EXCEPTIONS = {
    "NumberFormatException": ("ValueError", "InvalidOperation"),
    "PatternSyntaxException": ("ValueError", "error", "PatternError"),
    "IllegalArgumentException": ("ValueError",),
    "IllegalStateException": ("RuntimeError",),
    "ConcurrentModificationException": ("RuntimeError",),
    "NullPointerException": ("TypeError", "AttributeError", "ValueError"),
    "ClassCastException": ("TypeError", "AttributeError"),
    "IndexOutOfBoundsException": ("IndexError",),
    "EmptyStackException": ("IndexError",),
    "NegativeArraySizeException": ("ValueError",),
    "NoSuchElementException": ("LookupError", "StopIteration"),
    "ArithmeticException": ("ArithmeticError",),
    "UnsupportedOperationException": ("NotImplementedError", "TypeError", "UnsupportedOperation"),
    "DateTimeException": ("ValueError", "OverflowError"),
    "ParseException": ("ValueError",),
    "URISyntaxException": ("ValueError",),
    "FileNotFoundException": ("FileNotFoundError",),
    "EOFException": ("EOFError", "OSError"),
    "IOException": ("OSError",),
    "UncheckedIOException": ("OSError",),
    "AssertionError": ("AssertionError",),
    "Throwable": ("Exception",),
}

# What Python may say in place of a method, by its name and how many arguments it has.
SPECIAL_METHODS = {
    ("toString", 0): "__str__",
    ("equals", 1): "__eq__",
    ("hashCode", 0): "__hash__",
    ("compareTo", 1): "__lt__",
    ("iterator", 0): "__iter__",
    ("hasNext", 0): "has next",
    ("next", 0): "__next__",
    ("size", 0): "__len__",
    ("length", 0): "__len__",
    ("contains", 1): "__contains__",
    ("containsKey", 1): "__contains__",
    ("get", 1): "__getitem__",
    ("clone", 0): "__copy__",
    ("intValue", 0): "__int__",
    ("longValue", 0): "__int__",
    ("doubleValue", 0): "__float__",
}
