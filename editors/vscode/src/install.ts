// Finds the server, or installs the wheel that came with this extension.

import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { type ExtensionContext, type LogOutputChannel, ProgressLocation, window } from "vscode";
import { userSetting } from "./settings";

const WINDOWS = process.platform === "win32";
const PYTHONS = ["python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11"];
const RECENT_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))";

export class Installation {
  private readonly wheel: string;
  private readonly environment: string;

  constructor(
    private readonly context: ExtensionContext,
    private readonly log: LogOutputChannel,
  ) {
    const bundled = context.asAbsolutePath("dist");
    this.wheel = path.join(bundled, fs.readdirSync(bundled).find((name) => name.endsWith(".whl")) ?? "");
    const version = createHash("sha256").update(fs.readFileSync(this.wheel)).digest("hex").slice(0, 12);
    this.environment = path.join(context.globalStorageUri.fsPath, `server-${version}`);
  }

  /** The server's program, if there is one. */
  find(): string | undefined {
    return configured("serverPath") ?? onPath("compileloop") ?? this.installed();
  }

  /** True once the user has had a private installation, so that an update need not ask again. */
  get wanted(): boolean {
    return this.context.globalState.get("installed", false);
  }

  async install(): Promise<void> {
    const title = "Installing the CompileLoop server";
    await window.withProgress({ location: ProgressLocation.Notification, title }, async () => {
      const script = this.context.asAbsolutePath("dist/install_server.py");
      await this.run(await this.python(), ["-I", "-X", "utf8", script, this.wheel, this.environment]);
    });
    await this.context.globalState.update("installed", true);
  }

  private installed(): string | undefined {
    const programs = path.join(this.environment, WINDOWS ? "Scripts" : "bin");
    // The link to Python dangles once the Python that made the environment is removed.
    const whole = fs.existsSync(path.join(this.environment, "installed")) && inFolder(programs, "python");
    return whole ? inFolder(programs, "compileloop") : undefined;
  }

  private async python(): Promise<string> {
    const chosen = configured("pythonPath");
    if (chosen) {
      return chosen;
    }
    for (const python of PYTHONS.flatMap((name) => onPath(name) ?? [])) {
      try {
        await this.run(python, ["-I", "-c", RECENT_ENOUGH]);
        return python;
      } catch {
        this.log.info(`${python} is not Python 3.11 or newer`);
      }
    }
    throw new Error(
      "It needs Python 3.11 or newer, and none is on the PATH. Install one, or set compileloop.pythonPath.",
    );
  }

  private run(program: string, args: string[]): Promise<void> {
    return new Promise((resolve, reject) => {
      // Not in the workspace, whose files could choose the Python or be imported by it.
      const options = { cwd: os.homedir(), windowsHide: true, maxBuffer: Infinity };
      const child = execFile(program, args, options, (error, _, stderr) =>
        error ? reject(new Error(stderr.trim().split("\n").at(-1) || error.message)) : resolve(),
      );
      for (const stream of [child.stdout, child.stderr]) {
        stream?.on("data", (text: string) => this.log.info(text.trimEnd()));
      }
    });
  }
}

function configured(setting: string): string | undefined {
  const value = userSetting(setting).replace(/^~(?=[/\\])/, () => os.homedir());
  if (!value) {
    return undefined;
  }
  const program = path.isAbsolute(value)
    ? inFolder(path.dirname(value), path.basename(value))
    : onPath(value);
  if (!program) {
    throw new Error(`compileloop.${setting} is "${value}", which is no program. Correct it, or clear it.`);
  }
  return program;
}

/** Relative entries of the PATH are left out: they would find a program in the workspace. */
function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => inFolder(folder, name)).find(Boolean);
}

function inFolder(folder: string, name: string): string | undefined {
  const file = path.join(folder, WINDOWS && !/\.exe$/i.test(name) ? `${name}.exe` : name);
  try {
    fs.accessSync(file, fs.constants.X_OK);
    // Windows starts the Store's Python through an alias that cannot be followed.
    return WINDOWS || fs.statSync(file).isFile() ? file : undefined;
  } catch {
    return undefined;
  }
}
