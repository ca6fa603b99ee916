-- The plugin's public functions. See :help compileloop.

local M = {}

---@class compileloop.Options
---@field cmd? string[] The server's whole argument list
---@field python? string The Python for a private installation
---@field trusted? boolean|string[]|fun(root: string): boolean
---@field signs? boolean Whether tests show their state in the sign column
---@field coverage? boolean Whether lines show in the sign column if tests run them
---@field settings? table<string, any> The server's settings, in camelCase

---@param options? compileloop.Options
function M.setup(options)
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.notify("CompileLoop needs Neovim 0.11 or newer.", vim.log.levels.ERROR)
  end
  require("compileloop.config").set(options or {})

  vim.api.nvim_create_user_command("CompileLoop", function(call)
    require("compileloop.commands").run(call)
  end, {
    nargs = "*",
    bang = true,
    range = true,
    desc = "Repair errors, verified by the project's own build",
    complete = function(typed)
      return require("compileloop.commands").complete(typed)
    end,
  })
  vim.api.nvim_create_autocmd("FileType", {
    group = vim.api.nvim_create_augroup("compileloop", {}),
    pattern = { "java", "xml", "groovy", "kotlin", "python" },
    callback = function(event)
      require("compileloop.server").attach(event.buf)
    end,
  })
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "BufWinEnter", "LspAttach" }, {
    group = "compileloop",
    callback = function()
      require("compileloop.marks").refresh_soon()
    end,
  })
  -- A plugin manager may load us after the first file.
  vim.schedule(function()
    require("compileloop.server").attach_all()
  end)
end

--- The state in a few words, or "" outside a project. Plain text: use it as `%{…}`.
---@return string
function M.status()
  return require("compileloop.status").text()
end

--- `status()` with `%` doubled, for lualine and others that read the result as a 'statusline'.
---@return string
function M.statusline()
  return (M.status():gsub("%%", "%%%%"))
end

return M
