"""A Stop hook for Claude Code: sends the agent back to work, once, if its change is not verified.

Its arguments, such as `--base main`, go to `compileloop verify`.
"""

import json
import subprocess
import sys

event = json.load(sys.stdin)
if event.get("stop_hook_active"):  # it was sent back already, and may have a reason to stop
    sys.exit(0)
folder, arguments = event["cwd"], sys.argv[1:]  # the agent may have moved into a folder of the project
changes = subprocess.run(["git", "status", "--porcelain"], cwd=folder, capture_output=True)
if not (arguments or changes.stdout or changes.returncode):  # it only answered a question, or has committed
    sys.exit(0)
verdict = subprocess.run(["compileloop", "verify", *arguments], cwd=folder, capture_output=True)
if verdict.returncode:
    sys.stderr.buffer.write(verdict.stdout or verdict.stderr)
# Only 2 blocks. A build that cannot run is for the user to see, not for the agent to fix.
sys.exit({0: 0, 1: 2}.get(verdict.returncode, 1))
