-- Runs one of the server's commands.

local messages = require("compileloop.messages")

---@param client vim.lsp.Client
---@param on_result? fun(result: any) Gets nil if the command failed
return function(client, command, argument, on_result)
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
  end)
end
