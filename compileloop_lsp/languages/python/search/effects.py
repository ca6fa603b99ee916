"""Python's calls that change something outside the interpreter."""

from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.search.effects import CallKind, EffectFinder

_PATHS = r"pathlib|tmp_path|tmpdir"
_DATABASES = r"sqlite|psycopg|sqlalchemy|mysql|MySQL|asyncpg|odbc|oracle|duckdb|django|mongo|redis|peewee"
_CALLS = (
    # Files
    CallKind(r"\bos\.(?:remove|unlink|rmdir|rename|replace|f?truncate|chmod|chown|link|symlink|write)\w*"),
    CallKind(r"\bshutil\.(?:move|copy|chown|unpack_archive|make_archive)\w*|\brmtree\b|\bsend2trash\b"),
    CallKind(r"\.(?:unlink|rmdir|write_text|write_bytes|symlink_to|hardlink_to|chmod|to_parquet|to_excel)\b"),
    # With one argument: a string's `replace` takes two.
    CallKind(r"\.(?:rename|replace|move|move_into)\((?:[^(),=*]|\([^()]*\))+\)", needs=_PATHS),
    CallKind(
        r"\.(?:to_csv|to_json|to_pickle|savefig)\([^)]|\b(?:np|numpy|torch)\.save",
        needs="pandas|numpy|torch|matplotlib",
    ),
    CallKind(
        r"(?:\b|fd)(?:open|ZipFile|FileIO)(?=\(.*(?:[(,=][\"'](?:[wax][bt+]*|r[bt]?\+b?)[\"']|\bmode\b(?!=[\"']r)|\bO_))",
        opens=True,
    ),
    CallKind(r"\b(?:shelve|dbm)\.open", opens=True),
    # Processes
    CallKind(r"\bos\.(?:system|popen|exec|spawn|posix_spawn|kill|startfile)\w*|\bcreate_subprocess_\w+"),
    CallKind(r"\bsubprocess\.(?:run|call|check_call|check_output|get\w*output)\b"),
    CallKind(r"\bPopen\b", opens=True),
    CallKind(r"\.(?:kill|terminate|send_signal)\(", needs="subprocess|psutil"),
    # Databases
    CallKind(r"\.(?:connect|cursor)\(|\b(?:create_engine|MongoClient|Redis)\(", needs=_DATABASES, opens=True),
    CallKind(
        r"\.(?:execute\w*|commit|(?:delete|drop)(?:_\w+)?|save|bulk_\w+|to_sql|flush(?:all|db))\b",
        needs=_DATABASES,
    ),
    # The network
    CallKind(
        r"\bsocket\.socket\(|\b(?:create_connection|open_connection|HTTPS?Connection|SMTP\w*|FTP\w*)\(",
        opens=True,
    ),
    CallKind(r"\.(?:sendall|sendto|sendmail|send_message)\b|\b(?:urlopen|urlretrieve)\b"),
    CallKind(
        r"(?i:requests|httpx|session|client|http)\w*(?:\(\))?\.(?:post|put|patch|delete|request|send)\w*",
        needs=r"(?:import|from) (?:requests|httpx|aiohttp|urllib3|boto3)",
    ),
)
PYTHON_EFFECTS = EffectFinder(Python(), _CALLS)
