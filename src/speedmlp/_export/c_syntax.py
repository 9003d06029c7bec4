"""Validation of C identifiers, and formatting of C comments and array literals."""

import json
import re

from speedmlp._types import FloatArray

NUMBERS_PER_LINE = 4

KEYWORDS = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long main nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual
    union unsigned void volatile while
"""
# The next two lists hold regular expressions, separated by whitespace.
# Each math function also exists with the suffixes f and l, and many with the prefix c.
MATH_FUNCTIONS = """
    abs arg a?(cos|sin|tan)h? atan2 cbrt ceil conj copysign drem erfc? exp(2|10|m1)? fabs fdim
    finite floor fma fmax fmin fmod frexp [lt]?gamma hypot ilogb imag [jy][01n] ldexp l?l?rint
    l?l?round log(2|10|1p|b)? modf nan nearbyint next(after|toward) pow proj real remainder remquo
    scalb(l?n)? signbit significand sincos sqrt trunc
"""
# The rest of the C99 library, and the most common names that Unix compilers add to it.
LIBRARY_NAMES = r"""
    \w+_t (FP|MATH|M|HUGE|EXIT|RAND|MB)_[A-Z0-9_]+ INFINITY NAN NULL math_errhandling fpclassify
    signgam linux unix errno assert offsetof std(in|out|err) va_(arg|copy|end|start)
    is(finite|inf[fl]?|nan[fl]?|normal|unordered|(greater|less)(equal)?|lessgreater|ascii)
    isw?(alnum|alpha|blank|cntrl|ctype|x?digit|graph|lower|print|punct|space|upper)
    tow?(lower|upper|ctrans|ascii) (l|ll|imax)?(abs|div) ato(f|i|ll?) s?rand(om)? (m|c|re|v)alloc
    aligned_alloc alloca free abort (at_?)?(quick_)?exit (get|put|set|unset)env realpath system
    bsearch qsort mb(r?len|r?towc|sr?towcs|sinit) wc(r?tomb|sr?tombs|tob|trans|type) btowc
    w?mem(chr|cmp|c?cpy|move|set) (str|wcs)(n?(cat|cmp|cpy|len|dup)|r?chr|c?spn|coll|error|ftime)
    (str|wcs)(pbrk|str|tok|xfrm|to(d|f|k|ld|u?ll?|[iu]max)) r?index select b(cmp|copy|zero)
    v?(f|s|sn)?w?(printf|scanf) f?(get|put)(w?c|w?s|w?char) ungetw?c clearerr perror remove rename
    f(close|eof|error|flush|[gs]etpos|open|read|reopen|seek|tell|wide|write) rewind setv?buf
    tmp(file|nam) (asc|c|diff|gm|local|mk)?time clock raise signal (set|long)jmp setlocale
    localeconv fe(clear|hold|raise|test)except fe(get|set|update)(env|round|exceptflag)
"""
RESERVED_NAME = re.compile(
    "|".join(
        [*KEYWORDS.split(), *LIBRARY_NAMES.split(), f"c?({'|'.join(MATH_FUNCTIONS.split())})[fl]?"]
    )
)


def check_identifier(name: object) -> None:
    """Raise ValueError unless `name` can be the name of an external C function."""
    # C reserves the names that start with an underscore.
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(
            "name must be an ASCII letter followed by letters, digits or underscores, "
            f"not {name!r}."
        )
    if RESERVED_NAME.fullmatch(name):
        raise ValueError(
            f"name={name!r} is reserved by C or its standard library. Use another, such as "
            f"'predict_{name}'."
        )


def format_comment_string(text: str) -> str:
    """Return `text` as a JSON string: one line of ASCII, without /*, */ or a trigraph."""
    unsafe_character = r"(?<=/)\*|(?<=\*)/|(?<=\?)\?"
    return re.sub(unsafe_character, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text))


def format_constant_array(name: str, values: FloatArray) -> str:
    """Return the definition of a static array, with literals that round-trip exactly."""
    numbers = [f"{value!r}," for value in values.ravel().tolist()]
    lines = "\n".join(
        "    " + " ".join(numbers[start : start + NUMBERS_PER_LINE])
        for start in range(0, len(numbers), NUMBERS_PER_LINE)
    )
    lines = lines.replace("inf", "INFINITY").replace("nan", "NAN")
    return f"static const double {name}[{len(numbers)}] = {{\n{lines}\n}};"
