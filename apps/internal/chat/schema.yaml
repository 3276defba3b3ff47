version: 1
tables:
  # The recipient comes first, so that an inbox is one range, and its hash spreads
  # users over the regions. Within a conversation the newest message comes first.
  "demo:messages":
    key: "{recipient|md5 4}{recipient}_{sender}_{sent|desc}_{id}"
    fields: {sent: timestamp(3)}
    mirror: "demo:outbox"
    families:
      msg:
        ttl: 365d
        columns:
          content: string
          sender: {key: sender}
          recipient: {key: recipient}
    # A retry arrives at a later time, so it has another key, but the same id.
    indexes:
      once: {fields: [sender, id], unique: true}
  "demo:outbox":
    key: "{sender|md5 4}{sender}_{recipient}_{sent|desc}_{id}"
    fields: {sent: timestamp(3)}
    families:
      msg:
        ttl: 365d
        columns: {content: string}
  "demo:bookmarks":
    key: "{reader|md5 4}{reader}_{peer}"
    families:
      read:
        ttl: 365d
        columns: {up_to: timestamp(3)}
