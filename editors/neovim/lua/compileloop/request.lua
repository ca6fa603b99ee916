-- Runs one of the server's commands.

local messages = require("compileloop.messages")

---@param client vim.lsp.Client
---@param on_result? fun(result: any) Gets nil if the command failed
---@param buffer? integer Whose pending edits are sent first; by default the current one
return function(client, command, argument, on_result, buffer)
  local params = {
    command = "compileloop." .. command,
    arguments = { next(argument) and argument or vim.empty_dict() },
  }
  client:request("workspace/executeCommand", params, function(failure, result)
    if failure then
      messages.tell(failure.message, "ERROR")
    end
    if on_result then
      on_result(result)
    end
  end, buffer)
end
