-- Texts as lists of lines, and how two of them differ.

local M = {}

---@param text string?
---@param keep_returns? boolean
---@return string[]
function M.split(text, keep_returns)
  if not text or text == "" then
    return {}
  end
  text = keep_returns and text or text:gsub("\r\n", "\n")
  return vim.split(text:gsub("\n$", ""), "\n", { plain = true })
end

--- The runs of lines that differ, in order. Starts count from 0.
---@return { old_start: integer, old_count: integer, new_start: integer, new_count: integer }[]
function M.hunks(old, new)
  local function joined(lines)
    return #lines == 0 and "" or table.concat(lines, "\n") .. "\n"
  end
  local diff = vim.text.diff or vim.diff -- renamed in Neovim 0.12
  return vim.tbl_map(function(hunk)
    local old_start, old_count, new_start, new_count = unpack(hunk)
    -- An empty run is given by the line before it.
    return {
      old_start = old_count == 0 and old_start or old_start - 1,
      old_count = old_count,
      new_start = new_count == 0 and new_start or new_start - 1,
      new_count = new_count,
    }
  end, diff(joined(old), joined(new), { result_type = "indices", algorithm = "histogram" }))
end

return M
