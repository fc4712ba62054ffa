"""The profile of an agent that a user adds, record and all."""

ROBO = """
process.programs = ["robo"]
screen.rules.blank = { state = "idle", when.screen = 'new session' }

[records.log]
folders = ["$ROBO_HOME", "~/.robo"]
file = "{cwd}/*_{session}.jsonl"
time = "at"
new_session_rules = ["blank"]

[records.log.rows]
prompt = { means = "prompt", when.type = "user", unless.synthetic = true, text = "parts.text" }
call = { means = "output", when = { type = "reply", calls = true }, text = "parts.text" }
reply = { means = "finished", when.type = "reply", text = "parts.text" }
end = { means = "finished", when.type = "end" }
abort = { means = "interrupted", when.type = ["abort", "cancel"] }
error = { means = "error", when.type = "error", text = "error.words", status = "error.code" }
retry = { means = "request_failed", when.type = "retry", text = "words" }
ask = { means = "asked", when.type = "ask", id = "id" }
yes = { means = "allowed", when.type = "yes", id = "id" }
no = { means = "denied", when.type = "no", id = "id" }
skip = { means = "denied", when.type = "skip", id = "id", goes_on = true }
spawn = { means = "subagent_started", when.type = "spawn", id = "id", text = "name" }
reap = { means = "work_ended", when.type = "reap", id = "id" }
"""
