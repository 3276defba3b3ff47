# Messages. A user's rows are together, and users are spread over the regions.
# Within a conversation the newest message comes first. The sender picks the id,
# so two messages in one millisecond are both kept and a retry is stored once.
version: 1
tables:
  messages:
    key: "{recipient|md5 4}{recipient}_{sender}_{sent|desc}_{id}"
    fields: {sent: timestamp(3)}
    mirror: outbox
    families:
      msg:
        ttl: 365d
        columns:
          content: string
          sender: {key: sender}
          recipient: {key: recipient}
  outbox:
    key: "{sender|md5 4}{sender}_{sent|desc}_{recipient}_{id}"
    fields: {sent: timestamp(3)}
    families:
      msg:
        ttl: 365d
        columns: {content: string}
