# Short recipes: a blog, sparse logs, expiring trades and large documents.
version: 1
tables:
  BlogPosts:
    key: "{author}:{posted|desc}"
    fields: {posted: timestamp(3)}
    families:
      AuthorInfo:
        columns: {name: string, email: string}
      PostContent:
        versions: 5
        columns: {title: string, body: string}
      PostMeta:
        columns: {category: string, views: int64}
    indexes:
      by_category: [category, posted]
  logs:
    key: "{host|salt 8}{host}:{at|millis}:{seq|pad 6}"
    families:
      line:
        ttl: 30d
        columns: {level: string, message: string}
      labels:
        ttl: 30d
        qualifier: "{label}"
        value: string
  # A time to live only deletes: copy trades to an archive within the year.
  trades:
    key: "{id|pad 12|reverse}"
    encoding: java
    families:
      trade:
        ttl: 365d
        columns: {symbol: string, price: "decimal(18,4)", at: {type: timestamp(3), encoding: millis}}
  documents:
    key: "{name}"
    attributes: {hbase.server.keyvalue.maxsize: 67108864}
    families:
      meta:
        columns: {kind: string}
      file:
        mob: true
        columns: {content: bytes}
