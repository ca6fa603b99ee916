-- An offer as rows of highlighted text: what to judge it by, the diff of every file, then how it was found.

local lines = require("compileloop.lines")
local messages = require("compileloop.messages")

local M = {}

---@class compileloop.Row
---@field text string
---@field group? string The highlight of the whole row
---@field spans? { [1]: integer, [2]: integer, [3]: string }[] Highlights between two byte offsets
---@field margin? string Shown before the text, and not part of it

local CONTEXT = 3
local MOST_LISTED = 3
local PROPOSERS = {
  rule = "Built-in rule",
  search = "Built-in search",
  expectations = "Expected values",
  dependency = "Library lookup",
  formatter = "The project's formatter",
  model = "Model",
  agent = "Coding agent",
  replay = "Saved reply",
}

M.LOOKS = {
  verified = { banner = "✔ Verified repair", group = "CompileLoopVerified" },
  partial = { banner = "⚠ Partial repair: the build still fails", group = "CompileLoopPartial" },
  guess = { banner = "⚠ A guess: it may well be wrong", group = "CompileLoopPartial" },
  skeleton = { banner = "⚠ A skeleton: it throws where you have yet to write", group = "CompileLoopPartial" },
  checked = { banner = "◐ Checked repair: the build has yet to confirm it", group = "CompileLoopChecked" },
  accepted = { banner = "… Accepted, not yet verified: the build is running", group = "CompileLoopVerifying" },
  failed = { banner = "✖ Failed: it is in your files, and the build did not confirm it", group = "CompileLoopFailed" },
  verifying = { banner = "… Not yet verified: the build is running", group = "CompileLoopVerifying" },
  stale = { banner = "↺ Stale: it can no longer be accepted", group = "CompileLoopStale" },
}

---@return string look A key of `LOOKS`
function M.look(offer)
  local look = offer.state
  if look == "ready" or offer.canAccept then
    -- What speaks against a checked offer comes first. Its evidence says that the build has yet to run.
    local is_partial = look == "checked" and #offer.remaining > 0
    look = offer.skeleton and "skeleton" or offer.guess and "guess" or is_partial and "partial" or offer.verdict
  end
  return M.LOOKS[look] and look or "verifying"
end

--- A phrase about a repair, for an offer that may be an upgrade or a test.
function M.of_kind(offer, phrase)
  local kind = type(offer.kind) == "string" and offer.kind or "repair"
  return (phrase:gsub("repair", kind):gsub(" a upgrade", " an upgrade"))
end

--- A row of one of the server's sentences, whose `code` is highlighted and loses its backticks.
local function prose(head, text, head_group)
  local row = { text = head, spans = { { 0, #head, head_group or "CompileLoopLabel" } } }
  local rest = messages.one_line(text):gsub("(.-)`([^`]+)`", function(words, code)
    row.text = row.text .. words .. code
    table.insert(row.spans, { #row.text - #code, #row.text, "CompileLoopCode" })
    return ""
  end)
  row.text = row.text .. rest
  return row
end

local function add_rows(rows, label, texts, group)
  for index, text in ipairs(texts or {}) do
    table.insert(rows, prose((" %-14s"):format(index == 1 and label or ""), text, group))
  end
end

--- A JSON null is vim.NIL or nil, depending on Neovim's version.
local function sentence(value)
  return type(value) == "string" and { value } or {}
end

--- A long list would push the change off the screen.
local function few(texts)
  if #texts <= MOST_LISTED + 1 then
    return texts
  end
  return vim.list_extend(vim.list_slice(texts, 1, MOST_LISTED), { ("and %d more"):format(#texts - MOST_LISTED) })
end

--- Above the diff, since a long one would hide them.
local function moves_and_deletions(offer)
  local texts = {}
  for _, file in ipairs(offer.files) do
    if file.oldPath then
      table.insert(texts, ("Moves %s to %s"):format(file.oldPath, file.path))
    elseif not file.after then
      table.insert(texts, "Deletes " .. file.path)
    end
  end
  return texts
end

--- The rows above the diff, and those below it.
local function summary(offer)
  local look, to_check = M.look(offer), offer.toCheck or {}
  local is_pending = look == "stale" or look == "verifying"
  local notes = vim.tbl_filter(function(note)
    return not vim.list_contains(to_check, note)
  end, offer.notes or {})
  local above, below = { prose(" ", offer.title) }, { { text = "" } }
  above[1].group = "CompileLoopTitle"
  if is_pending then
    add_rows(above, "Why", { (table.remove(notes, 1)) }, M.LOOKS[look].group)
  elseif look == "failed" then
    add_rows(above, "What failed", few(offer.failures), M.LOOKS[look].group)
  else
    add_rows(above, "Evidence", { offer.evidence }, M.LOOKS[look].group)
  end
  add_rows(above, "Check", few(to_check), "CompileLoopPartial")
  add_rows(above, "Undecided", offer.undecided, "CompileLoopPartial")
  add_rows(above, "Still wrong", few(offer.remaining or {}), "CompileLoopPartial")
  add_rows(above, "Problem", few(offer.problems or {}))
  add_rows(above, "Reason", sentence(offer.reason))
  add_rows(above, "Files", few(moves_and_deletions(offer)))
  add_rows(above, "Behaviour", offer.differences)

  local steps = vim.tbl_map(function(step)
    local proposer = PROPOSERS[step.proposer] or step.proposer
    return step.summary == offer.title and proposer or proposer .. ": " .. step.summary
  end, offer.steps)
  add_rows(below, "Tests miss", offer.gaps, "CompileLoopPartial") -- below, since they come late, and the diff must not move
  if #to_check > MOST_LISTED + 1 then
    add_rows(below, "Also check", vim.list_slice(to_check, MOST_LISTED + 1), "CompileLoopPartial")
  end
  add_rows(below, "Found by", steps)
  add_rows(below, "Altered code", sentence(not is_pending and offer.protection))
  add_rows(below, "Notes", notes)
  return above, below
end

--- Each word with its line and its byte offsets. A word is a name, a run of blanks, or any other character.
local function words_of(texts, first, count)
  local words, places = {}, {}
  for number = first + 1, first + count do
    local text, from = texts[number], 0
    while from < #text do
      local word = text:match("^[%w_$\128-\255]+", from + 1) or text:match("^%s+", from + 1) or text:sub(from + 1, from + 1)
      table.insert(words, word)
      table.insert(places, { line = number, from, from + #word, "CompileLoopChange" })
      from = from + #word
    end
  end
  return words, places
end

--- The words of a hunk that only one side has, by side and line, so that a lone semicolon is easy to spot.
local function changed_words(old, new, hunk)
  local marks = { old = {}, new = {} }
  if hunk.old_count == 0 or hunk.new_count == 0 then
    return marks
  end
  local old_words, old_places = words_of(old, hunk.old_start, hunk.old_count)
  local new_words, new_places = words_of(new, hunk.new_start, hunk.new_count)
  for _, change in ipairs(lines.hunks(old_words, new_words)) do
    for side, places in pairs({ old = old_places, new = new_places }) do
      local start = change[side .. "_start"]
      for _, place in ipairs(vim.list_slice(places, start + 1, start + change[side .. "_count"])) do
        marks[side][place.line] = vim.list_extend(marks[side][place.line] or {}, { { unpack(place) } })
      end
    end
  end
  return marks
end

local function heading(file)
  local name = " " .. messages.one_line(file.path)
  if file.oldPath then
    return ("%s (moved from %s)"):format(name, messages.one_line(file.oldPath))
  elseif not file.after then
    return name .. " (deleted)"
  end
  return file.before and name or name .. " (new file)"
end

local function diff(file, around)
  local old, new = lines.split(file.before), lines.split(file.after)
  local rows = { { text = heading(file), group = "CompileLoopFile" } }
  local function add(number, sign, text, group, spans)
    table.insert(rows, { margin = ("%5s %s "):format(number, sign), text = text, group = group, spans = spans })
  end

  local shown = 0 -- lines of `new`
  local function context(up_to)
    for number = shown + 1, up_to do
      add(number, " ", new[number])
    end
    shown = math.max(shown, up_to)
  end
  local hunks = lines.hunks(old, new)
  for index, hunk in ipairs(hunks) do
    if hunk.new_start - around > shown then
      if index > 1 then
        add("⋮", " ", "")
      end
      shown = hunk.new_start - around
    end
    context(hunk.new_start)
    local marks = changed_words(old, new, hunk)
    for number = hunk.old_start + 1, hunk.old_start + hunk.old_count do
      add("", "-", old[number], "CompileLoopRemoved", marks.old[number])
    end
    for number = hunk.new_start + 1, hunk.new_start + hunk.new_count do
      add(number, "+", new[number], "CompileLoopAdded", marks.new[number])
    end
    shown = hunk.new_start + hunk.new_count
    context(math.min(shown + around, hunks[index + 1] and hunks[index + 1].new_start or #new))
  end
  return rows
end

---@param tight? boolean For a small window: the changed lines come first, with no lines around them
---@return compileloop.Row[]
function M.rows(offer, tight)
  local above, below = summary(offer)
  local rows = tight and { table.remove(above, 1) } or above
  for _, file in ipairs(offer.files) do
    vim.list_extend(rows, tight and {} or { { text = "" } })
    vim.list_extend(rows, diff(file, tight and 0 or CONTEXT))
  end
  return vim.list_extend(vim.list_extend(rows, tight and above or {}), below)
end

return M
