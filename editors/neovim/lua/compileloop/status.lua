-- What each server is doing, in a few words.

local messages = require("compileloop.messages")

local M = {}

local OFFERS = {
  verified = "verified repair ready",
  partial = "partial repair ready",
  skeleton = "skeleton ready",
  guess = "guess ready",
  checked = "checked repair ready · verifying",
  verifying = "verifying a repair",
  accepted = "verifying the accepted repair",
  failed = "the accepted repair failed",
  stale = "stale repair",
}
local STATES = { untrusted = "not trusted", error = "cannot build" }
local TESTS = { passed = "ok", ["does not compile"] = "tests do not compile" }

--- The last compileloop/status, by client id.
M.latest = {}

function M.redraw()
  vim.cmd.redrawstatus({ bang = true })
  vim.api.nvim_exec_autocmds("User", { pattern = "CompileLoopStatus", modeline = false })
end

function M.update(client_id, status)
  local previous = M.latest[client_id]
  M.latest[client_id] = status
  -- Nothing else shows progress to someone whose statusline does not.
  local offer = status and require("compileloop.offers").get(client_id, status.offer)
  if status and status.state == "repairing" and not (offer and offer.canAccept) then
    messages.flash("CompileLoop: " .. status.message)
  elseif previous and previous.state == "repairing" then
    messages.unflash()
  end
  require("compileloop.steps").update(client_id, status)
  require("compileloop.marks").refresh_soon()
  M.redraw()
end

local function findings(status)
  local found = {}
  if status.problems > 0 then
    table.insert(found, messages.count(status.problems, "problem"))
    if status.tests == "running" then -- so the problems are about to change
      table.insert(found, "tests running")
    end
  elseif status.tests ~= "waiting" then
    table.insert(found, TESTS[status.tests] or "tests " .. (status.tests or "not run"))
  end
  if (status.waiting or 0) > 0 then
    table.insert(found, messages.count(status.waiting, "test") .. " waiting")
  end
  return table.concat(found, " · ")
end

--- The user works on during a build, and must still hear of what they break.
local function after_problems(status, build)
  return status and status.problems > 0 and messages.count(status.problems, "problem") .. " · " .. build or build
end

function M.words(status, offer)
  if offer then
    local render = require("compileloop.render")
    local look = render.look(offer)
    local phrase = render.of_kind(offer, OFFERS[look == "checked" and not offer.canAccept and "verifying" or look])
    return look == "accepted" and after_problems(status, phrase) or phrase
  elseif status.state == "repairing" then
    return "repairing · " .. messages.shorten(status.message, 40)
  elseif status.state == "building" then
    return after_problems(status, "building")
  end
  return STATES[status.state] or findings(status)
end

function M.text()
  if require("compileloop.install").running then
    return "CompileLoop: installing"
  end
  local client = vim.lsp.get_clients({ name = "compileloop", bufnr = 0 })[1]
  local status = client and M.latest[client.id]
  local offer = (status or vim.bo.filetype == "compileloop") and require("compileloop.offers").current()
  return (status or offer) and "CompileLoop: " .. M.words(status, offer) or ""
end

return M
