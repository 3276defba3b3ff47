# A 50 MB document in a MOB family. A cell takes at most 10 MiB unless the table
# raises the limit. A Java client must also raise hbase.client.keyvalue.maxsize.
documents = create 'documents', 'meta', {NAME => 'file', IS_MOB => true, MOB_THRESHOLD => 100 * 1024},
  {METADATA => {'hbase.server.keyvalue.maxsize' => 64 * 1024 * 1024}}

# Set DOCUMENT to the path of a file to store that instead.
content = ENV['DOCUMENT'] ? File.binread(ENV['DOCUMENT']) : '0123456789' * 5_000_000
documents.put 'manual', 'file:content', content
documents.put 'manual', 'meta:bytes', content.bytesize

# The small family answers a listing without reading any document.
documents.scan COLUMNS => 'meta'
documents.get 'manual', COLUMN => 'file:content', MAXLENGTH => 70
