-- Starts one server for each project, and sends it commands.

local config = require("compileloop.config")
local install = require("compileloop.install")
local messages = require("compileloop.messages")
local offers = require("compileloop.offers")
local status = require("compileloop.status")
local tests = require("compileloop.tests")

local M = {}

local NAME = "compileloop"
local PYTEST_MARKERS = { "pyproject.toml", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "setup.py" }
local offered_to_install = false

local function has_module(folder, module)
  local pom = vim.fs.joinpath(folder, "pom.xml")
  local text = vim.fn.filereadable(pom) == 1 and table.concat(vim.fn.readfile(pom)) or ""
  text = text:gsub("<(/?)subproject(s?)>", "<%1module%2>") -- Maven 4's name for them
  local finds_its_own = text:find("/POM/4.1", 1, true) and text:find("<packaging>%s*pom")
  if finds_its_own and not text:find("<modules") then
    return vim.fs.dirname(module) == folder
  end
  for name in text:gmatch("<module>%s*(.-)%s*</module>") do
    if vim.fs.normalize(vim.fs.joinpath(folder, name), { expand_env = false }) == module then
      return true
    end
  end
end

--- The folder of the nearest pom.xml, or of the outermost one that has it as a module.
local function maven_root(file)
  local root
  for folder in vim.fs.parents(file) do
    if
      root and has_module(folder, root) or not root and vim.uv.fs_stat(vim.fs.joinpath(folder, "pom.xml"))
    then
      root = folder
    end
  end
  return root
end

--- The folder of the nearest settings script, else of the nearest build script. `buildSrc` is part of its build.
local function gradle_root(file)
  local function nearest(script)
    return vim.fs.root(file, function(name)
      return name == script or name == script .. ".kts"
    end)
  end
  local root = nearest("settings.gradle") or nearest("build.gradle")
  return root and vim.fs.basename(root) == "buildSrc" and vim.fs.dirname(root) or root
end

--- The inner one, where a project of one kind lies in a project of the other.
local function java_root(file)
  local maven, gradle = maven_root(file), gradle_root(file)
  return gradle and #gradle > #(maven or "") and gradle or maven
end

--- The folder of the nearest settings file, else the one that holds the tests.
local function pytest_root(file)
  if file:match("/site%-packages/") then
    return nil -- a library that the user has jumped into
  end
  local function holds_tests(name)
    return name == "tests" or name:match("^test_.*%.py$") or name:match("_test%.py$")
  end
  local root = vim.fs.root(file, function(name)
    return vim.list_contains(PYTEST_MARKERS, name)
  end) or vim.fs.root(file, holds_tests)
  return root and vim.fs.basename(root) == "tests" and vim.fs.dirname(root) or root
end

local function root_of(buffer)
  local file, filetype = vim.api.nvim_buf_get_name(buffer), vim.bo[buffer].filetype
  if vim.bo[buffer].buftype ~= "" or file == "" or file:match("^%a[%w+.-]+://") then
    return nil
  elseif filetype == "java" or vim.fs.basename(file) == "pom.xml" then
    return java_root(file)
  elseif file:match("%.gradle$") or file:match("%.gradle%.kts$") then
    return gradle_root(file)
  elseif filetype == "python" and config.options.settings.enablePython == true then
    return pytest_root(file)
  end
end

local function offer_to_install()
  if offered_to_install then
    return
  end
  offered_to_install = true
  if install.wanted() then
    return install.install(M.attach_all)
  end
  messages.when_idle(function()
    local prompt = "CompileLoop needs its server. Install it, and download its Python dependencies?"
    vim.ui.select({ "Install", "Not now" }, { prompt = prompt }, function(choice)
      if choice == "Install" then
        install.install(M.attach_all)
      else
        messages.tell(":CompileLoop install does it later.")
      end
    end)
  end)
end

local handlers = {
  ["compileloop/status"] = function(_, params, context)
    status.update(context.client_id, params)
  end,
  ["compileloop/offer"] = function(_, offer, context)
    offers.update(context.client_id, offer)
  end,
  ["compileloop/tests"] = function(_, change, context)
    tests.update(context.client_id, change)
    require("compileloop.marks").refresh_soon()
  end,
  ["compileloop/failure"] = function(_, failure, context)
    require("compileloop.commands").failed(context.client_id, failure)
  end,
  ["compileloop/apply"] = function(_, offer, context)
    return offers.apply(context.client_id, offer)
  end,
  -- Neovim's own handler asks at once, and would take what is being typed for the answer.
  ["window/showMessageRequest"] = function(_, params)
    local handler = coroutine.running()
    local function title(action)
      return action.title
    end
    messages.when_idle(function()
      vim.ui.select(params.actions or {}, { prompt = params.message, format_item = title }, function(action)
        coroutine.resume(handler, action or vim.NIL)
      end)
    end)
    return coroutine.yield()
  end,
  ["window/showMessage"] = function(_, params)
    messages.tell(params.message, ({ "ERROR", "WARN" })[params.type])
  end,
}

local function on_exit(code, _, client_id)
  vim.schedule(function()
    offers.forget(client_id)
    tests.forget(client_id)
    status.update(client_id, nil)
    if code ~= 0 then
      messages.tell("The server stopped. :checkhealth compileloop may say why.", "ERROR")
    end
  end)
end

--- For a code action that leads to an edit: the plugin must know that the user wants it.
local function offer_action(action)
  return function(command, context)
    local offer = offers.get(context.client_id, vim.tbl_get(command, "arguments", 1, "offer"))
    if offer then
      action(offer)
    else
      messages.tell("That repair is no longer on offer.")
    end
  end
end

function M.attach(buffer)
  local root = root_of(buffer)
  if not root then
    return
  end
  local command = install.command()
  if not command then
    return offer_to_install()
  elseif vim.fn.executable(command[1]) == 0 then
    return messages.tell(command[1] .. " is no program. Correct the option cmd in setup().", "ERROR")
  end
  vim.lsp.start({
    name = NAME,
    cmd = command,
    root_dir = root,
    init_options = { trusted = config.trusted(root) },
    settings = { compileloop = config.options.settings },
    capabilities = {
      experimental = { compileloop = { version = 1, nextSteps = true, tests = true, fileOperations = true } },
    },
    handlers = handlers,
    commands = {
      ["compileloop.accept"] = offer_action(offers.accept),
      ["compileloop.undo"] = offer_action(offers.undo),
      ["compileloop.output"] = function(command, context)
        require("compileloop.commands").show_output(vim.lsp.get_client_by_id(context.client_id), command.arguments[1])
      end,
    },
    on_exit = on_exit,
  }, { bufnr = buffer })
  tests.draw(buffer)
end

function M.attach_all()
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(M.attach)
end

function M.clients()
  return vim.lsp.get_clients({ name = NAME })
end

function M.restart()
  for _, client in ipairs(M.clients()) do
    client:stop()
  end
  offered_to_install = false
  M.attach_all()
end

--- The server of the current buffer, else of the current folder, else the only one.
---@return vim.lsp.Client?
function M.current()
  local clients = M.clients()
  return vim.lsp.get_clients({ name = NAME, bufnr = 0 })[1]
    or vim.iter(clients):find(function(client)
      return vim.fs.relpath(client.root_dir, vim.fn.getcwd()) ~= nil
    end)
    or (#clients == 1 and clients[1] or nil)
end

return M
