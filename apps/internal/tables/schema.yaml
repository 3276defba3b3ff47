version: 1
tables:
  "demo:sequences":
    key: "{name}"
    families:
      n:
        columns: {last: int64}
