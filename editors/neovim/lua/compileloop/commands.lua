-- The subcommands of :CompileLoop.

local config = require("compileloop.config")
local install = require("compileloop.install")
local line_facts = require("compileloop.line_facts")
local messages = require("compileloop.messages")
local offers = require("compileloop.offers")
local request = require("compileloop.request")
local server = require("compileloop.server")
local status = require("compileloop.status")
local tests = require("compileloop.tests")

local M = {}

--- What the last repair that found nothing has proposed, with the id of its server.
local next_step

--- The cursor, if it is in the project.
local function place(client)
  if not vim.lsp.buf_is_attached(0, client.id) then
    return {}
  end
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return { uri = params.textDocument.uri, position = params.position }
end

local function with_server(action)
  return function(call)
    local client = server.current()
    if client then
      action(client, call)
    elseif install.command() then
      local java = "Open a Java file of a Maven project first, or try :CompileLoop restart."
      messages.tell(java .. " For Python, see :help compileloop-python", "WARN")
    else
      messages.tell("The server is not installed. :CompileLoop install does it.", "WARN")
    end
  end
end

local function with_offer(action)
  return function()
    local offer = offers.current()
    local function is_repairing(_, status)
      return status.state == "repairing"
    end
    if offer then
      action(offer)
    elseif vim.iter(pairs(require("compileloop.status").latest)):any(is_repairing) then
      messages.tell("A repair is running, and has no change yet. :CompileLoop steps shows what it does.")
    else
      messages.tell("No repair is on offer.")
    end
  end
end

local function repair(command)
  return with_server(function(client, call)
    request(client, command, vim.tbl_extend("force", place(client), { allowTestChanges = call.bang or nil }))
  end)
end

local function view(uri)
  local buffer = vim.uri_to_bufnr(uri)
  vim.bo[buffer].modeline = false -- the text comes from a build
  vim.bo[buffer].swapfile = false
  require("compileloop.preview").close()
  vim.cmd("silent botright sbuffer " .. buffer)
  vim.bo[buffer].readonly = true
  vim.bo[buffer].bufhidden = "wipe"
end

local function show_log(client)
  request(client, "log", { uri = place(client).uri }, function(log)
    if log then
      view(log.uri)
      vim.cmd("normal! G")
    end
  end)
end

--- `gF` and Enter follow its frames, whose paths start at the project's root.
function M.show_output(client, argument)
  request(client, "output", argument or place(client), function(output)
    if output then
      view(output.uri)
      vim.opt_local.path = vim.fn.escape(client.root_dir, " ,")
      vim.keymap.set("n", "<CR>", "^<C-w>F", { buffer = true, desc = "CompileLoop: open this frame" })
    end
  end)
end

--- A report without the backslashes that keep Markdown from reading more into its text.
local function view_report(uri)
  local ok, texts = pcall(vim.fn.readfile, vim.uri_to_fname(uri))
  if not ok then
    return messages.tell("That run's report has been removed.", "WARN")
  end
  local fence
  for index, text in ipairs(texts) do
    if fence then
      fence = text ~= fence and fence or nil
    else
      fence, texts[index] = text:match("^```+"), text:gsub("\\(%p)", "%1")
    end
  end
  require("compileloop.preview").close()
  vim.cmd("botright new")
  vim.api.nvim_buf_set_lines(0, 0, -1, false, texts)
  vim.cmd("setlocal buftype=nofile bufhidden=wipe noswapfile nomodeline nomodifiable linebreak filetype=markdown")
end

local function open_run(client)
  request(client, "runs", { uri = place(client).uri }, function(runs)
    if not runs then
      return
    elseif #runs == 0 then
      return messages.tell("This project has no past runs yet.")
    end
    local function describe(run)
      local outcome = run.outcome or run.status:lower():gsub("_", " ")
      local subject = (run.subject or "") ~= "" and run.subject or run.summary
      local started = run.started:gsub("T(%d+:%d+):[%d.]+", " %1"):gsub("%+00:00$", " UTC")
      return messages.shorten(("%s  %s: %s"):format(started, outcome, subject), vim.o.columns - 8)
    end
    vim.ui.select(runs, { prompt = "Past runs", format_item = describe }, function(run)
      if run then
        view_report(run.reportUri)
      end
    end)
  end)
end

local function use_model(name)
  local settings = config.options.settings
  settings.model = name
  if name and (settings.provider or "ollama") ~= "ollama" then
    settings.apiKey, settings.apiKeyEnv = nil, nil -- they are another provider's
  end
  settings.provider = name and "ollama" or settings.provider
  for _, client in ipairs(server.clients()) do
    client.settings = { compileloop = settings }
    client:notify("workspace/didChangeConfiguration", { settings = client.settings })
  end
  messages.tell(("Using %s until you quit. To keep it: :help compileloop-model"):format(name or "no model"))
end

local function choose_model(client)
  request(client, "models", {}, function(found)
    if not found then
      return
    elseif #found.models == 0 then
      return messages.tell((found.error or "Ollama has no model.") .. " See :help compileloop-model", "WARN")
    end
    local choices = vim.list_extend({ "No model" }, found.models)
    vim.ui.select(
      choices,
      { prompt = "The model to ask when built-in repair finds nothing" },
      function(name, index)
        if name then
          use_model(index > 1 and name or nil)
        end
      end
    )
  end)
end

--- Answers compileloop/failure.
function M.failed(client_id, failure)
  next_step = vim.tbl_extend("force", failure.next, { client_id = client_id })
  local text = ("%s\n%s with :CompileLoop next"):format(failure.message, failure.next.title)
  messages.tell(text, ({ error = "ERROR", warning = "WARN" })[failure.level])
end

local function take_next_step()
  local step = next_step
  local client = step and vim.lsp.get_client_by_id(step.client_id)
  next_step = nil
  if not client then
    messages.tell("No step is waiting.")
  elseif step.uri then
    local start = { line = step.line, character = 0 }
    vim.lsp.util.show_document({ uri = step.uri, range = { start = start, ["end"] = start } }, "utf-8")
  elseif step.command == "compileloop.doctor" then
    vim.cmd("checkhealth compileloop")
  elseif step.command == "compileloop.save" then
    for _, uri in ipairs(step.argument.uris) do
      vim.api.nvim_buf_call(vim.uri_to_bufnr(uri), vim.cmd.update)
    end
  elseif step.command == "compileloop.log" then
    show_log(client)
  else
    request(client, step.command:match("[^.]*$"), step.argument)
  end
end

---@param choose fun(client: vim.lsp.Client): table The argument that chooses the tests
local function run_tests(choose)
  return with_server(function(client)
    local is_unsaved = vim.bo.modified
    messages.flash("CompileLoop: Running the tests…")
    request(client, "runTests", vim.tbl_extend("force", choose(client), { wait = true }), function(ran)
      local remark = is_unsaved and " They ran without your unsaved edits." or ""
      messages.tell(("Tests: %s.%s"):format(tests.tally(client.id, type(ran) == "table" and ran.tests or nil), remark))
    end)
  end)
end

local SUBCOMMANDS = {
  repair = repair("repair"),
  all = repair("repairAll"),
  implement = repair("implement"),
  review = with_offer(function(offer)
    offers.review(offer, { focus = true })
  end),
  accept = with_offer(offers.accept),
  reject = with_offer(offers.reject),
  keep = with_offer(function(offer)
    if offer.state == "failed" then
      offers.reject(offer)
    else
      messages.tell("No accepted repair has failed.")
    end
  end),
  another = with_offer(offers.another),
  ["include-tests"] = with_offer(offers.include_tests),
  undo = function()
    offers.undo(offers.current())
  end,
  next = take_next_step,
  test = run_tests(place),
  ["allow-outside-tests"] = with_server(function(client)
    request(client, "allowOutsideTests", { uri = place(client).uri })
  end),
  ["hold-outside-tests"] = with_server(function(client)
    request(client, "holdOutsideTests", { uri = place(client).uri })
  end),
  ["test-failed"] = run_tests(function()
    return { failed = true }
  end),
  ["test-all"] = run_tests(function()
    return {}
  end),
  output = with_server(function(client)
    M.show_output(client)
  end),
  coverage = require("compileloop.marks").toggle,
  covering = with_server(function(client)
    line_facts.show_tests(client, place(client))
  end),
  values = with_server(function(client, call)
    local lines = { position = { line = call.line1 - 1 }, lastLine = call.line2 - 1 }
    line_facts.show_values(client, vim.tbl_extend("force", place(client), lines))
  end),
  steps = with_server(require("compileloop.steps").open),
  reproduce = with_server(function(client, call)
    local trace = call.range > 0 and vim.fn.getline(call.line1, call.line2) or vim.fn.getreg(vim.v.register, 1, true)
    request(client, "writeTest", { uri = place(client).uri, stackTrace = table.concat(trace, "\n") })
  end),
  ["upgrade-java"] = with_server(function(client)
    request(client, "upgradeJava", { uri = place(client).uri })
  end),
  ask = with_server(function(client)
    request(client, "askModel", { uri = place(client).uri })
  end),
  failures = tests.open_failures,
  cancel = with_server(function(client)
    request(client, "cancel", {})
  end),
  check = with_server(function(client)
    request(client, "check", { uri = place(client).uri })
  end),
  status = with_server(function(client)
    messages.tell(vim.tbl_get(status.latest, client.id, "message") or "Starting")
  end),
  log = with_server(show_log),
  runs = with_server(open_run),
  model = with_server(choose_model),
  install = function()
    install.install(server.attach_all)
  end,
  restart = server.restart,
}

function M.complete(typed)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, typed)
  end, vim.tbl_keys(SUBCOMMANDS))
  table.sort(names)
  return names
end

--- With no word it does the next thing: reviews the offer, or asks for one.
function M.run(call)
  local offer = offers.current()
  local next_thing = offer and offer.state ~= "accepted" and "review" or "repair"
  local name = #call.fargs > 0 and table.concat(call.fargs, " ") or next_thing
  if SUBCOMMANDS[name] then
    SUBCOMMANDS[name](call)
  else
    messages.tell(
      ("There is no command %q. Use %s."):format(name, table.concat(M.complete(""), ", ")),
      "ERROR"
    )
  end
end

return M
