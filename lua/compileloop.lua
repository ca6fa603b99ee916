-- Plugin managers load a repository's root. The plugin itself is in editors/neovim.
local checkout = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h")
local plugin = vim.fs.joinpath(checkout, "editors", "neovim")
vim.opt.runtimepath:append((plugin:gsub(",", "\\,")))
return dofile(vim.fs.joinpath(plugin, "lua", "compileloop", "init.lua"))
