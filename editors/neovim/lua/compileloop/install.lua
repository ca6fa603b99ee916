-- Finds the server, or installs it from this plugin's own checkout.

local config = require("compileloop.config")
local messages = require("compileloop.messages")

local M = {}

local PYTHONS = { "python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11" }
local RECENT_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))"
local WINDOWS = vim.fn.has("win32") == 1

local this_file = vim.uv.fs_realpath(debug.getinfo(1, "S").source:sub(2))
local checkout = vim.fn.fnamemodify(this_file, ":h:h:h:h:h")
local home = vim.fs.joinpath(vim.fn.stdpath("data"), "compileloop")

M.log = vim.fs.joinpath(home, "install.log")
M.NO_PYTHON = "The server needs Python 3.11 or newer, and none is on the PATH. "
  .. "Install one, or name it in setup({ python = … })."
M.running = false

--- The installation is editable, so it needs renewing only when the dependencies or the folder change.
local function environment()
  local manifest = vim.fs.joinpath(checkout, "pyproject.toml")
  local lines = vim.fn.filereadable(manifest) == 1 and vim.fn.readfile(manifest) or {}
  return vim.fs.joinpath(home, "server-" .. vim.fn.sha256(checkout .. table.concat(lines)):sub(1, 12))
end

local function installed()
  local folder = environment()
  local programs = vim.fs.joinpath(folder, WINDOWS and "Scripts" or "bin")
  local program = vim.fs.joinpath(programs, WINDOWS and "compileloop.exe" or "compileloop")
  -- The link to Python dangles once the Python that made the environment is removed.
  local whole = vim.uv.fs_stat(vim.fs.joinpath(folder, "installed"))
    and vim.fn.executable(vim.fs.joinpath(programs, "python")) == 1
  return whole and program or nil
end

--- Relative entries of the PATH are left out: they would find a program in the project.
local function on_path(name)
  for folder in vim.gsplit(vim.env.PATH or "", WINDOWS and ";" or ":", { trimempty = true }) do
    local program = vim.fs.joinpath(folder, WINDOWS and name .. ".exe" or name)
    if vim.fn.isabsolutepath(folder) == 1 and vim.fn.executable(program) == 1 then
      return program
    end
  end
end

--- The server's argument list, if there is a server.
---@return string[]?
function M.command()
  if config.options.cmd then
    local program = vim.fs.normalize(config.options.cmd[1], { expand_env = false })
    return { program, unpack(config.options.cmd, 2) }
  end
  local program = on_path("compileloop") or installed()
  return program and { program, "lsp" }
end

--- True once the user has had a private installation, so that an update need not ask again.
function M.wanted()
  return vim.iter(vim.fs.dir(home)):any(function(name)
    return vim.uv.fs_stat(vim.fs.joinpath(home, name, "installed")) ~= nil
  end)
end

---@return string?
function M.python()
  if config.options.python then
    return vim.fs.normalize(config.options.python, { expand_env = false })
  end
  for _, name in ipairs(PYTHONS) do
    local python = on_path(name)
    if python and vim.system({ python, "-I", "-c", RECENT_ENOUGH }, { cwd = checkout }):wait().code == 0 then
      return python
    end
  end
end

---@param on_installed fun()
function M.install(on_installed)
  if M.running then
    return messages.tell("The server is being installed.")
  end
  local python = M.python()
  if not python then
    return messages.tell(M.NO_PYTHON, "ERROR")
  elseif vim.fn.executable(python) == 0 then
    return messages.tell(python .. " is no program. Correct the option python in setup().", "ERROR")
  end
  local script = vim.fs.joinpath(checkout, "editors", "install_server.py")
  local command = { python, "-I", "-X", "utf8", script, checkout, environment() }
  local function finish(result)
    M.running = false
    pcall(vim.fn.writefile, vim.split(result.stdout .. result.stderr, "\n"), M.log)
    if result.code == 0 then
      messages.tell("The server is installed.")
      on_installed()
    else
      local cause = vim.trim(result.stderr):match("[^\n]*$")
      messages.tell(("The server was not installed. %s See %s"):format(cause, M.log), "ERROR")
    end
  end
  vim.system(command, { cwd = checkout, text = true }, vim.schedule_wrap(finish))
  M.running = true
  messages.tell("Installing the server…")
end

return M
