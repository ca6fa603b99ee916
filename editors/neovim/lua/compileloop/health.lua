-- :checkhealth compileloop

local config = require("compileloop.config")
local install = require("compileloop.install")
local server = require("compileloop.server")

local M = {}

local LIMIT_MS = 60000

local function check_program()
  local command = install.command()
  if not command then
    vim.health.error("The server is not installed", "Run :CompileLoop install")
    local python = install.python()
    if python then
      vim.health.ok("Python: " .. python)
    else
      vim.health.error(install.NO_PYTHON)
    end
  elseif vim.fn.executable(command[1]) == 0 then
    vim.health.error(command[1] .. " is no program", "Correct the option cmd in setup()")
  else
    vim.health.ok("Server: " .. command[1])
    vim.health.info("Its errors go to " .. vim.lsp.log.get_filename())
    return true
  end
end

local function check_project(client)
  vim.health.start("Project " .. client.root_dir)
  local params = { command = "compileloop.doctor", arguments = { vim.empty_dict() } }
  local reply, failure = client:request_sync("workspace/executeCommand", params, LIMIT_MS)
  if not (reply and reply.result) then
    local cause = reply and reply.err and reply.err.message or failure or "no result"
    return vim.health.error("The server did not answer: " .. cause, "Run :CompileLoop restart")
  end
  for _, finding in ipairs(reply.result) do
    local text = ("%s: %s"):format(finding.name, finding.detail)
    if finding.ok then
      vim.health.ok(text)
    elseif finding.required then
      vim.health.error(text, finding.remedy)
    else
      vim.health.info(vim.trim(text .. "\n" .. (finding.remedy or "")))
    end
  end
end

function M.check()
  vim.health.start("CompileLoop")
  if not config.options then
    return vim.health.error("setup() was not called", 'Add require("compileloop").setup() to your init.lua')
  end
  if check_program() and #server.clients() == 0 then
    vim.health.warn("No server is running", "Open a Java file of a Maven project, to check its JDK and Maven")
  end
  vim.iter(server.clients()):each(check_project)
end

return M
