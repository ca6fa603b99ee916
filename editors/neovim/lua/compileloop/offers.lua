-- The pending offers, and what the user does with them.

local apply = require("compileloop.apply")
local messages = require("compileloop.messages")
local preview = require("compileloop.preview")
local render = require("compileloop.render")
local request = require("compileloop.request")

local M = {}

local STALE = "The repair is stale. :CompileLoop another repairs again."

--- Oldest first. Each is the server's offer with a `client_id` added.
local pending = {}
--- The offer that the server may apply, once.
local accepted
--- The offer that the server may take back, once.
local undone
--- The id of the offer whose acceptance or undoing the server has yet to answer.
local awaited
--- The files that undo the last applied repair.
local reversed

local function same_change(one, other)
  local function content(file)
    return { uri = file.uri, old_uri = file.oldUri, before = file.before, after = file.after }
  end
  return one.id == other.id and vim.deep_equal(vim.tbl_map(content, one.files), vim.tbl_map(content, other.files))
end

local function same_files(one, other)
  local function uris(offer)
    local found = {}
    for _, file in ipairs(offer.files) do
      found[file.uri], found[file.oldUri or file.uri] = true, true
    end
    return found
  end
  return one.id == other.id and vim.deep_equal(uris(one), uris(other))
end

--- Whether its change is in the user's files.
local function is_applied(offer)
  return offer.state == "accepted" or offer.state == "failed"
end

local function send(offer, command, on_result)
  request(vim.lsp.get_client_by_id(offer.client_id), command, { offer = offer.id }, on_result)
end

function M.get(client_id, id)
  return vim.iter(pending):find(function(offer)
    return offer.client_id == client_id and offer.id == id
  end)
end

--- The offer on screen, else the newest: of this buffer's project, if it has one.
function M.current()
  local client = vim.lsp.get_clients({ name = "compileloop", bufnr = 0 })[1]
  return preview.offer()
    or vim.iter(pending):rfind(function(offer)
      return not client or offer.client_id == client.id
    end)
end

local function announce(offer)
  if M.get(offer.client_id, offer.id) ~= offer or preview.offer() == offer then
    return
  elseif offer.state == "stale" then
    messages.tell(STALE, "WARN")
  elseif preview.offer() then
    messages.tell(offer.state == "failed" and "A repair that you accepted has failed." or "One more repair is on offer.")
  else
    M.review(offer, { focus = false })
  end
end

--- Neovim 0.12 reads a null as vim.NIL, and 0.11 leaves it out.
local function drop_nulls(offer)
  for _, file in ipairs(offer.files or {}) do
    for name, value in pairs(file) do
      file[name] = value ~= vim.NIL and value or nil
    end
  end
end

local function is_news(offer)
  local look = render.look(offer)
  if look == "checked" then
    return offer.canAccept and not offer.announced
  end
  return offer.state ~= "closed" and look ~= offer.announced and look ~= "verifying" and look ~= "accepted"
end

function M.update(client_id, offer)
  drop_nulls(offer)
  offer.client_id = client_id
  local previous = M.get(client_id, offer.id)
  pending = vim.tbl_filter(function(other)
    return other ~= previous
  end, pending)
  if offer.state ~= "closed" then
    table.insert(pending, offer)
  end

  local unchanged = previous and offer.state ~= "closed" and same_change(previous, offer)
  if previous and preview.offer() == previous then
    -- A diff never changes under the reader's eyes: they could accept what they did not read.
    if unchanged and (offer.state ~= "accepted" or previous.state == "accepted") then
      preview.refresh(offer)
    else
      preview.close()
    end
  end
  -- That it passes again after an edit elsewhere is no news.
  offer.announced = unchanged and previous.announced or nil
  if is_news(offer) then
    offer.announced = render.look(offer)
    messages.when_idle(function()
      announce(M.get(client_id, offer.id) or offer)
    end)
  end
  require("compileloop.status").redraw()
end

function M.forget(client_id)
  for _, offer in ipairs(pending) do
    if offer.client_id == client_id then
      M.update(client_id, { id = offer.id, state = "closed" })
    end
  end
end

function M.review(offer, options)
  preview.open(offer, M, options.focus)
end

local function await(offer, command)
  if awaited ~= offer.id then -- not a second press of the key
    awaited = offer.id
    send(offer, command, function()
      if awaited == offer.id then
        awaited, accepted, undone = nil, nil, nil
      end
    end)
  end
end

function M.accept(offer)
  if offer.state == "stale" then
    messages.tell(STALE, "WARN")
  elseif is_applied(offer) then
    messages.tell("You have accepted this repair already.")
  elseif not offer.canAccept then
    messages.tell("Not yet verified. It can be accepted once its build has passed.")
  else
    accepted = offer
    await(offer, "accept")
  end
end

function M.reject(offer)
  send(offer, "reject")
end

function M.another(offer)
  send(offer, "another")
end

function M.include_tests(offer)
  if not offer.needsTestChanges then
    return messages.tell("This repair needs no change to tests.")
  end
  send(offer, "includeTests")
end

local function refuse(reason)
  messages.tell("Nothing was changed. " .. reason, "WARN")
  return { applied = false, reason = reason }
end

--- Whoever agreed to a checked repair also agrees to it verified, but not to it turned partial.
local function is_as_accepted(offer)
  local is_as_good = accepted.verdict == offer.verdict or (accepted.verdict == "checked" and offer.verdict == "verified")
  return is_as_good and same_change(accepted, offer)
end

--- Only we know the modes of the files that the repair removed.
local function recall_modes(files)
  for _, known in ipairs(reversed or {}) do
    for _, file in ipairs(files) do
      file.mode = file.uri == known.uri and known.mode or file.mode
    end
  end
end

--- Answers compileloop/apply.
function M.apply(client_id, offer)
  drop_nulls(offer)
  local is_accepted = accepted and accepted.client_id == client_id and is_as_accepted(offer)
  local is_undone = undone and undone.client_id == client_id and same_files(undone, offer)
  accepted, undone = nil, nil
  if not (is_accepted or is_undone) then
    return refuse("This is not the repair that you accepted.")
  elseif is_undone then
    recall_modes(offer.files)
  end
  local ok, result, undoing = pcall(apply.files, offer.files)
  if not ok then
    return refuse(tostring(result))
  end
  reversed = is_accepted and undoing or nil
  if is_undone then
    messages.tell(vim.trim("The repair is undone. " .. table.concat(result, " ")))
  elseif #result > 0 then
    messages.tell("Applied. " .. table.concat(result, " "), "WARN")
  else
    messages.tell(("Changed %s. :CompileLoop undo reverts it."):format(messages.count(#offer.files, "file")))
  end
  return { applied = true }
end

--- Reverts the last repair in all its files, where `u` knows only one buffer.
--- The server takes back one whose build it still follows.
---@param offer? table
function M.undo(offer)
  if offer and is_applied(offer) then
    undone = offer
    return await(offer, "undo")
  elseif offer and offer == preview.offer() then
    return messages.tell("You have not accepted this repair. :CompileLoop reject drops it.")
  elseif not reversed then
    return messages.tell("There is no repair to undo.")
  end
  local ok, result = pcall(apply.files, reversed)
  if ok then
    reversed = nil
    messages.tell(vim.trim("The repair is undone. " .. table.concat(result, " ")))
  else
    messages.tell("Nothing was undone. " .. tostring(result), "WARN")
  end
end

return M
