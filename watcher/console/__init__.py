"""The live console. It only draws and reads keys: every effect is one of the operations that the commands call."""
