-- What needs Neovim but no server: applying, the guard on acceptance, rendering and options.
-- Run by test_neovim.py in an empty folder.

local apply = require("compileloop.apply").files

local function same(actual, expected)
  assert(vim.deep_equal(actual, expected), vim.inspect(actual) .. " is not " .. vim.inspect(expected))
end

local function refused(reason, action, argument)
  local ok, failure = pcall(action, argument)
  assert(
    not ok and failure:find(reason, 1, true),
    ("expected %q, got %s"):format(reason, vim.inspect(failure))
  )
end

local function write(name, bytes)
  local file = assert(io.open(name, "wb"))
  file:write(bytes)
  file:close()
end

local function read(name)
  local file = assert(io.open(name, "rb"))
  local bytes = file:read("*a")
  file:close()
  return bytes
end

local function change(name, before, after)
  return { uri = vim.uri_from_fname(vim.fs.abspath(name)), path = name, before = before, after = after }
end

local function buffer_lines(name)
  return vim.api.nvim_buf_get_lines(vim.fn.bufadd(name), 0, -1, false)
end

local checks = {}

function checks.every_byte_outside_the_change_stays()
  local cases = {
    crlf = { "a\r\n\tb\r\n", "a\r\n\tb;\r\n" },
    mixed = { "a\r\nb\nc\r\n", "a;\r\nb\nc\r\n" },
    no_last_newline = { "a\nb", "a\nb;" },
    new_last_newline = { "a", "a\n}\n" },
    empty = { "", "class A {}\n" },
    form_feed = { "a\f\u{2028}\nb\n", "x\na\f\u{2028}\n" },
    ["odd %# [1,2] é"] = { "a\n", "b\n" },
    bom = { "a\n", "b\n", "\239\187\191a\n", "\239\187\191b\n" },
    latin1 = { "é\na\n", "é\nü\n", "\233\na\n", "\233\n\252\n" },
  }
  for name, case in pairs(cases) do
    local before, after, bytes_before, bytes_after = unpack(case)
    write(name, bytes_before or before)
    same(apply({ change(name, before, after) }), {})
    same({ name, read(name) }, { name, bytes_after or after })
  end
end

function checks.one_changed_file_stops_all()
  write("first", "a\n")
  write("second", "a\n")
  vim.cmd.edit("second")
  write("second", "changed behind the buffer\n")
  refused("second changed", apply, { change("first", "a\n", "b\n"), change("second", "a\n", "b\n") })
  same({ read("first"), buffer_lines("first") }, { "a\n", { "a" } })
end

function checks.one_locked_buffer_stops_all()
  write("free", "a\n")
  write("locked", "a\n")
  vim.cmd.view("locked")
  refused("locked is read-only", apply, { change("free", "a\n", "b\n"), change("locked", "a\n", "b\n") })
  same(buffer_lines("free"), { "a" })
end

function checks.unsaved_edits_stay_unsaved_and_one_undo_reverts_only_the_repair()
  write("edited", "a\nb\nc\n")
  vim.cmd.edit("edited")
  vim.api.nvim_buf_set_lines(0, 1, 2, true, { "typed" })
  local remarks = apply({ change("edited", "a\ntyped\nc\n", "a;\ntyped\nc;\n") })
  same(remarks, { "edited had unsaved edits, so it was not saved." })
  same({ read("edited"), buffer_lines("edited") }, { "a\nb\nc\n", { "a;", "typed", "c;" } })
  vim.cmd("silent undo")
  same(buffer_lines("edited"), { "a", "typed", "c" })
end

function checks.a_formatter_does_not_touch_what_was_verified()
  write("formatted", "a\n")
  vim.cmd("autocmd BufWritePre formatted call setline(1, 'formatted')")
  apply({ change("formatted", "a\n", "b\n") })
  same({ read("formatted"), vim.o.eventignore }, { "b\n", "" })
end

--- A file that comes, goes or moves, as the server sends it.
local function whole(old, before, new, after)
  local file = change(new or old, before, after)
  file.beforeBytes, file.afterBytes = before and vim.base64.encode(before), after and vim.base64.encode(after)
  if old and new then
    file.oldUri, file.oldPath = change(old).uri, old
  end
  return file
end

local function exists(name)
  return vim.uv.fs_lstat(name) ~= nil
end

function checks.files_come_move_and_go_and_undo_brings_back_every_byte_and_mode()
  local latin1, executable = "caf\233\r\nno end", "rwxr-x---"
  vim.fn.mkdir("from/deep", "p")
  for _, name in ipairs({ "from/deep/Moved", "Deleted" }) do
    write(name, latin1)
    vim.fn.setfperm(name, executable)
  end
  write("Empty", "")
  write("Edited", "a\n")
  vim.cmd("edit Deleted | split from/deep/Moved")
  local remarks, reversed = apply({
    whole(nil, nil, "new/New", latin1),
    whole("from/deep/Moved", latin1, "to/Moved %", latin1 .. "!"),
    whole("Deleted", latin1),
    whole("Empty", ""),
    change("Edited", "a\n", "b\n"),
  })
  same({ remarks, read("new/New"), read("to/Moved %"), read("Edited") }, { {}, latin1, latin1 .. "!", "b\n" })
  same({ vim.fn.getfperm("to/Moved %"), vim.fn.expand("%:t"), #vim.api.nvim_list_wins() }, { executable, "Moved %", 2 })
  vim.cmd("silent wall")
  same(vim.tbl_filter(exists, { "from", "Deleted", "Empty" }), {})

  apply(reversed)
  same({ read("from/deep/Moved"), read("Deleted"), read("Empty"), read("Edited") }, { latin1, latin1, "", "a\n" })
  same({ vim.fn.getfperm("from/deep/Moved"), vim.fn.getfperm("Deleted") }, { executable, executable })
  same(vim.tbl_filter(exists, { "new", "to" }), {})
  vim.cmd("only")
end

function checks.a_name_can_change_its_case_alone()
  vim.fn.mkdir("case")
  write("case/name", "a\n")
  local _, reversed = apply({ whole("case/name", "a\n", "case/Name", "a\n") })
  same(vim.fn.readdir("case"), { "Name" })
  apply(reversed)
  same(vim.fn.readdir("case"), { "name" })
end

function checks.nothing_is_moved_or_deleted_if_anything_would_be_lost()
  local files = { change("kept", "a\n", "b\n"), whole("going", "a\n"), whole("source", "a\n", "target", "a\n") }
  local function type_in(name)
    vim.cmd.edit(name)
    vim.api.nvim_buf_set_lines(0, 0, -1, true, { "typed" })
  end
  for _, case in ipairs({
    { "going changed", write, "going" },
    { "source changed", write, "source" },
    { "target was created", write, "target" },
    { "going has unsaved edits", type_in, "going" },
    { "target has unsaved edits", type_in, "target" },
  }) do
    local reason, meanwhile, name = unpack(case)
    vim.cmd("silent %bwipeout!")
    vim.fn.delete("target")
    for _, other in ipairs({ "kept", "going", "source" }) do
      write(other, "a\n")
    end
    meanwhile(name, "meanwhile\n")
    refused(reason, apply, files)
    same({ read("kept"), buffer_lines("kept"), exists("going"), exists("source") }, { "a\n", { "a" }, true, true })
  end
end

function checks.a_failure_half_way_takes_all_back()
  write("text", "a\n")
  write("doomed", "a\n")
  local too_long = ("x"):rep(300)
  local files = { change("text", "a\n", "b\n"), whole("doomed", "a\n"), whole(nil, nil, "made/First", "a\n") }
  table.insert(files, whole(nil, nil, too_long, "a\n"))
  refused("could not be written", apply, files)
  same({ buffer_lines("text"), vim.bo[vim.fn.bufadd("text")].modified }, { { "a" }, false })
  same({ exists("doomed"), exists("made") }, { true, false })
end

function checks.the_preview_names_what_comes_moves_and_goes_and_every_note()
  local files = { whole(nil, nil, "N", "n\n"), whole("A", "a\n", "B", "a\n"), whole("D", "d\n") }
  local offer = { state = "ready", verdict = "guess", title = "", steps = {}, evidence = "", files = files }
  offer.toCheck = { "1", "2", "3", "4", "5" }
  local texts = vim.tbl_map(function(row)
    return vim.trim(((row.margin or "") .. row.text):gsub(" +", " "))
  end, require("compileloop.render").rows(offer))
  same(
    table.concat(texts, "|"),
    "|Evidence|Check 1|2|3|and 2 more|Files Moves A to B|Deletes D"
      .. "||N (new file)|1 + n||B (moved from A)||D (deleted)|- d||Also check 4|5"
  )
end

function checks.no_two_states_look_alike_and_only_verified_has_a_tick()
  local signs = {}
  for _, look in ipairs({ "verified", "checked", "verifying", "stale", "failed", "partial" }) do
    signs[require("compileloop.render").LOOKS[look].banner:match("^%S+")] = look
  end
  same({ vim.tbl_count(signs), signs["✔"] }, { 6, "verified" })
end

function checks.an_offer_is_called_what_it_is()
  local render, status = require("compileloop.render"), require("compileloop.status")
  local offer = { state = "ready", verdict = "verified", kind = "upgrade" }
  same(render.of_kind(offer, render.LOOKS.verified.banner), "✔ Verified upgrade")
  same(status.words({}, offer), "verified upgrade ready")
  same(status.words({}, { state = "verifying", kind = "upgrade" }), "verifying an upgrade")
  same(status.words({}, { state = "verifying", kind = "test" }), "verifying a test")
end

function checks.the_status_hides_neither_problems_nor_work()
  local words = require("compileloop.status").words
  same(words({ state = "building", problems = 0 }), "building")
  same(words({ state = "building", problems = 2 }), "2 problems · building")
  same(words({ state = "idle", problems = 1, tests = "running" }), "1 problem · tests running")
end

function checks.the_tally_is_of_the_tests_that_were_asked_for()
  local tests = require("compileloop.tests")
  local all = { { id = "a", state = "passed", failures = {} }, { id = "b", state = "failed", failures = {} } }
  tests.update(99, { project = "p", removed = {}, tests = all })
  same({ tests.tally(99), tests.tally(99, { "a" }) }, { "1 failed, 1 passed", "1 passed" })
  tests.forget(99)
end

function checks.an_offer_that_nobody_accepted_is_not_applied()
  write("unasked", "a\n")
  local offer =
    { id = "1", state = "ready", verdict = "verified", files = { change("unasked", "a\n", "b\n") } }
  same(require("compileloop.offers").apply(1, offer).applied, false)
  same(read("unasked"), "a\n")
end

function checks.the_preview_shows_every_change_once_and_keeps_text_on_its_line()
  local before = "1\n2\n3\n4\n5\n6\n7\n8\n9\né\n"
  local offer = {
    state = "ready",
    verdict = "partial",
    title = "two\n`lines`",
    steps = { { proposer = "model", summary = "why" } },
    evidence = "compiles",
    remaining = { "left" },
    toCheck = { "read it" },
    notes = { "took long", "read it" },
    files = { change("A", before, "0\n" .. before:gsub("é", "è")) },
  }
  local function shown(tight)
    local texts = vim.tbl_map(function(row)
      return vim.trim(((row.margin or "") .. row.text):gsub(" +", " "))
    end, require("compileloop.render").rows(offer, tight))
    return table.concat(texts, "|")
  end
  local summary, rest = "Evidence compiles|Check read it|Still wrong left|", "|Found by Model: why|Notes took long"
  same(shown(), "two lines|" .. summary .. "|A|1 + 0|2 1|3 2|4 3|⋮|8 7|9 8|10 9|- é|11 + è|" .. rest)
  same(shown(true), "two lines|A|1 + 0|⋮|- é|11 + è|" .. summary .. rest)
end

function checks.only_the_changed_words_are_marked()
  local file = change("A", "f(a, b, é);\n", "f(x, b,\n  è);\n")
  local offer = { state = "ready", verdict = "verified", title = "", steps = {}, evidence = "", files = { file } }
  local marked = {}
  for _, row in ipairs(require("compileloop.render").rows(offer)) do
    for _, span in ipairs(row.margin and row.spans or {}) do
      table.insert(marked, vim.trim(row.text:sub(span[1] + 1, span[2])))
    end
  end
  same(table.concat(marked), "aéxè")
end

function checks.signs_and_our_quickfix_list_follow_the_tests()
  local tests = require("compileloop.tests")
  require("compileloop").setup()
  write("T.java", "one\ntwo\n")
  vim.cmd.edit("T.java")
  local buffer = vim.api.nvim_get_current_buf()
  local function test(name, line, state, failures)
    local range = { start = { line = line, character = 0 } }
    local uri = vim.uri_from_bufnr(buffer)
    return { id = name, class = "a.T", name = name, uri = uri, range = range, state = state, failures = failures }
  end
  local function update(changed, removed)
    tests.update(1, { project = "p", tests = changed, removed = removed or {} })
    return vim.tbl_map(function(mark)
      return mark[2] .. vim.trim(mark[4].sign_text)
    end, vim.api.nvim_buf_get_extmarks(buffer, -1, 0, -1, { type = "sign", details = true }))
  end
  local wrong = { { message = "wrong\nmore", location = vim.NIL } }
  same(update({ test("one", 0, "passed", {}), test("two", 1, "failed", wrong) }), { "0✔", "1✖" })
  tests.open_failures()
  same({ vim.fn.getqflist()[1].text, vim.fn.getqflist()[1].lnum }, { "T.two: wrong", 2 })
  same(update({ test("two", 1, "outdated", wrong) }, { "one" }), { "1?" })
  same(vim.fn.getqflist()[1].text, "T.two (outdated): wrong")
  vim.fn.setqflist({ { text = "the user's own" } })
  require("compileloop").setup({ signs = false })
  same(update({ test("two", 1, "passed", {}) }), {})
  same(vim.fn.getqflist()[1].text, "the user's own")
  tests.forget(1)
end

function checks.wrong_options_name_the_remedy()
  local setup = require("compileloop").setup
  refused('"cmd" must be a list', setup, { cmd = "compileloop lsp" })
  refused('"trusted" must be a list of folders', setup, { trusted = "~/work" })
  refused("the server's settings go in", setup, { buildMode = "all" })
end

function checks.a_missing_python_names_the_remedy()
  local path, told = vim.env.PATH, nil
  vim.env.PATH = ""
  vim.notify = function(text)
    told = text
  end
  require("compileloop").setup()
  vim.cmd("CompileLoop install")
  vim.env.PATH = path
  assert(vim.wait(60000, function()
    return told ~= nil
  end))
  assert(told:find("needs Python 3.11 or newer", 1, true), told)
end

function checks.the_help_has_current_tags_and_every_command()
  local help = vim.api.nvim_get_runtime_file("doc/compileloop.txt", false)[1]
  vim.fn.mkdir("doc")
  write("doc/compileloop.txt", read(help))
  vim.cmd.helptags("doc")
  same(read(vim.fs.dirname(help) .. "/tags"), read("doc/tags"))
  for _, name in ipairs(require("compileloop.commands").complete("")) do
    assert(read(help):find("\n:CompileLoop " .. vim.pesc(name) .. "%s"), name .. " is not in the help")
  end
end

local failed = false
for name, check in vim.spairs(checks) do
  local ok, failure = pcall(check)
  vim.cmd("silent %bwipeout!")
  io.stdout:write(ok and "ok" or "FAILED", " ", name, " ", failure or "", "\n")
  failed = failed or not ok
end
os.exit(failed and 1 or 0)
