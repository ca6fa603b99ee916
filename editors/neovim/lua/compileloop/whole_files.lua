-- The files that an offer creates or removes. A move is both. They are compared and written as bytes.

local M = {}

---@class compileloop.WholeFile
---@field name string Where it lies
---@field path string In the project
---@field bytes string
---@field mode? integer
---@field successor? string The name that it is moved to

local function refuse(file, why)
  error(("%s %s."):format(file.path, why), 0)
end

local function is_on_disk(file)
  local status = vim.uv.fs_lstat(file.name)
  local stream = status and status.type == "file" and io.open(file.name, "rb")
  if not stream then
    return false
  end
  local bytes = stream:read("*a")
  stream:close()
  return bytes == file.bytes
end

--- Not by bufnr(), which takes a name for a pattern.
local function buffer_of(file)
  local function real(name)
    return vim.fs.normalize(vim.fn.resolve(name), { expand_env = false })
  end
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buffer)
    return real(vim.api.nvim_buf_get_name(buffer)) == real(file.name)
  end)
end

local function check_place(file)
  local buffer = buffer_of(file)
  if buffer and vim.bo[buffer].modified then
    refuse(file, "has unsaved edits")
  end
  if vim.fn.filewritable(vim.iter(vim.fs.parents(file.name)):find(vim.uv.fs_stat)) ~= 2 then
    refuse(file, "lies in a read-only folder")
  end
end

--- Raises an error if anything could be lost, or could fail half-way.
function M.checked(files)
  -- A name that changes only its case is, on most disks, taken until the old file has gone.
  local whole = { going = {}, coming = {}, respelt = {}, modes = {} }
  for _, file in ipairs(files) do
    local old
    if file.beforeBytes then
      local name, path = vim.uri_to_fname(file.oldUri or file.uri), file.oldPath or file.path
      old = { name = name, path = path, bytes = vim.base64.decode(file.beforeBytes) }
      if not is_on_disk(old) then
        refuse(old, "changed after the repair was made")
      end
      check_place(old)
      old.mode = vim.uv.fs_stat(name).mode
      whole.modes[file.oldUri or file.uri] = old.mode
      table.insert(whole.going, old)
    end
    if file.after and (old or not file.before) then
      local bytes = file.afterBytes and vim.base64.decode(file.afterBytes) or file.after
      local new = { name = vim.uri_to_fname(file.uri), path = file.path, bytes = bytes, mode = (old or file).mode }
      local is_respelt = old and vim.fn.tolower(old.path) == vim.fn.tolower(new.path)
      if not is_respelt and vim.uv.fs_lstat(new.name) then
        refuse(new, "was created after the repair was made")
      end
      check_place(new)
      table.insert(is_respelt and whole.respelt or whole.coming, new)
      if old then
        old.successor = new.name
      end
    end
  end
  return whole
end

local function create(file)
  vim.fn.mkdir(vim.fs.dirname(file.name), "p")
  local descriptor = assert(vim.uv.fs_open(file.name, "wx", tonumber("666", 8)))
  local written, failure = vim.uv.fs_write(descriptor, file.bytes)
  vim.uv.fs_close(descriptor)
  if written ~= #file.bytes then
    vim.uv.fs_unlink(file.name)
    error(failure or "the disk is full", 0)
  end
  if file.mode then
    vim.uv.fs_chmod(file.name, file.mode)
  end
end

--- With the folders that it leaves empty, up to the project's root, as Git does.
local function remove(file)
  assert(vim.uv.fs_unlink(file.name))
  local _, depth = file.path:gsub("/", "")
  for folder in vim.iter(vim.fs.parents(file.name)):take(depth) do
    if folder == vim.fs.normalize(vim.fn.getcwd(), { expand_env = false }) or not vim.uv.fs_rmdir(folder) then
      break
    end
  end
end

--- All of them, or it takes back what it did and raises an error.
function M.write(whole)
  local done = {}
  local function each(files, action, reverse)
    for _, file in ipairs(files) do
      local ok, failure = pcall(action, file)
      if not ok then
        for step in vim.iter(done):rev() do
          pcall(step.reverse, step.file)
        end
        refuse(file, "could not be written: " .. tostring(failure))
      end
      table.insert(done, { file = file, reverse = reverse })
    end
  end
  each(whole.coming, create, remove)
  each(whole.going, remove, create)
  each(whole.respelt, create, remove)
end

--- Windows follow a moved file. No buffer is left from which `:wall` would bring an old one back.
function M.show(whole)
  for _, file in ipairs(whole.going) do
    local old = buffer_of(file)
    local views = {}
    for _, window in ipairs(old and vim.fn.win_findbuf(old) or {}) do
      views[window] = vim.api.nvim_win_call(window, vim.fn.winsaveview)
      local empty = vim.api.nvim_create_buf(false, false)
      vim.bo[empty].bufhidden = "wipe"
      vim.api.nvim_win_set_buf(window, empty) -- or the window would close with its buffer
    end
    if old and vim.api.nvim_buf_is_valid(old) then
      vim.api.nvim_buf_delete(old, { force = true })
    end
    for window, view in pairs(file.successor and views or {}) do
      vim.api.nvim_win_call(window, function()
        vim.cmd("silent edit " .. vim.fn.fnameescape(file.successor))
        vim.fn.winrestview(view)
      end)
    end
  end
  for _, file in ipairs(whole.coming) do
    local buffer = buffer_of(file) or vim.fn.bufadd(file.name)
    vim.bo[buffer].buflisted = true
    if vim.api.nvim_buf_is_loaded(buffer) then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd("silent edit") -- it may have been opened before its file existed
      end)
    end
  end
end

return M
