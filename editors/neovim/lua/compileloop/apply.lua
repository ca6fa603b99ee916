-- Applies all files of an accepted offer, or none.

local lines = require("compileloop.lines")

local function refuse(file, why)
  error(("%s %s."):format(file.path, why), 0)
end

local function with_options(options, values, action)
  local saved = {}
  for name, value in pairs(values) do
    saved[name], options[name] = options[name], value
  end
  local ok, failure = pcall(action)
  for name, value in pairs(saved) do
    options[name] = value
  end
  return ok, failure
end

local function load(name)
  local buffer = vim.fn.bufadd(name)
  with_options(vim.o, { shortmess = vim.o.shortmess .. "AF", autoread = true }, function()
    if not vim.api.nvim_buf_is_loaded(buffer) then
      vim.fn.bufload(buffer)
    elseif not vim.bo[buffer].modified then
      vim.cmd("silent checktime " .. buffer) -- Neovim does not notice changes on disk by itself
    end
  end)
  return buffer
end

local function content(buffer)
  return vim.api.nvim_buf_get_lines(buffer, 0, -1, false)
end

local function holds(buffer, text)
  local function plain(list)
    return (table.concat(list, "\n") .. "\n"):gsub("\r\n", "\n")
  end
  return vim.api.nvim_buf_is_loaded(buffer) and plain(content(buffer)) == plain(lines.split(text))
end

local function open(file)
  local name = vim.uri_to_fname(file.uri)
  if not file.before and vim.uv.fs_lstat(name) then
    refuse(file, "was created after the repair was made")
  elseif file.before and vim.fn.filewritable(name) ~= 1 then
    refuse(file, "is read-only or gone")
  end
  local buffer = load(name)
  if not vim.bo[buffer].modifiable or vim.bo[buffer].readonly then
    refuse(file, "is read-only")
  end
  return { file = file, name = name, buffer = buffer, had_edits = vim.bo[buffer].modified }
end

--- Changes only the lines that differ, so that marks and the cursor stay. It is one undo step.
local function rewrite(buffer, text)
  local old = content(buffer)
  -- A file with mixed line endings is read as "unix", and keeps its carriage returns in the text.
  local new = lines.split(text, table.concat(old):find("\r", 1, true) ~= nil)
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("let &l:undolevels = &l:undolevels") -- ends the undo step before ours
    for hunk in vim.iter(lines.hunks(old, new)):rev() do
      local added = vim.list_slice(new, hunk.new_start + 1, hunk.new_start + hunk.new_count)
      vim.api.nvim_buf_set_lines(buffer, hunk.old_start, hunk.old_start + hunk.old_count, true, added)
    end
    vim.cmd("let &l:undolevels = &l:undolevels")
  end)
  vim.bo[buffer].buflisted = true
end

--- Without formatters or an added last line ending: what is saved is what was verified.
local function save(target)
  local options = vim.bo[target.buffer]
  options.endofline = vim.endswith(target.file.after, "\n")
  if not target.file.before then
    options.fileformat = target.file.after:find("\r\n", 1, true) and "dos" or "unix"
  end
  local ignored = vim.o.eventignore == "" and "BufWritePre" or vim.o.eventignore .. ",BufWritePre"
  with_options(vim.o, { eventignore = ignored }, function()
    with_options(options, { fixendofline = false }, function()
      vim.api.nvim_buf_call(target.buffer, function()
        vim.cmd("silent write ++p")
      end)
    end)
  end)
  return not options.modified
end

--- Raises an error, having changed nothing, or returns what the user should know about saving.
--- A file without `before` is created. One without `after` is removed, which undoes that.
---@return string[]
return function(files)
  local targets = vim.tbl_map(open, files)
  -- Only now: loading one buffer runs autocommands, which may change another.
  for _, target in ipairs(targets) do
    if not holds(target.buffer, target.file.before) then
      refuse(target.file, "changed after the repair was made")
    end
  end
  for index, target in ipairs(targets) do
    local ok, failure = pcall(rewrite, target.buffer, target.file.after)
    if not ok then
      for _, done in ipairs(vim.list_slice(targets, 1, index)) do
        pcall(rewrite, done.buffer, done.file.before)
      end
      refuse(target.file, "could not be changed: " .. tostring(failure))
    end
  end

  local remarks = {}
  for _, target in ipairs(targets) do
    if not target.file.after then
      vim.api.nvim_buf_delete(target.buffer, { force = true })
      if not vim.uv.fs_unlink(target.name) then
        table.insert(remarks, target.file.path .. " could not be removed.")
      end
    elseif target.had_edits then
      table.insert(remarks, target.file.path .. " had unsaved edits, so it was not saved.")
    elseif not save(target) then
      table.insert(remarks, target.file.path .. " could not be saved.")
    end
  end
  return remarks
end
