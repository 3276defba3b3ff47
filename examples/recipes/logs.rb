# Logs with sparse, dynamic columns. Each event stores only the fields that it
# has, and a new field needs no change to the table. The key starts with the
# service, so writes spread over the services and one service's events are a range.
logs = create 'logs', {NAME => 'e', TTL => 30 * 24 * 3600, COMPRESSION => 'GZ'}

[
  ['api', '20240301T100000', {'level' => 'INFO', 'http.path' => '/cart', 'http.status' => 200}],
  ['api', '20240301T100000', {'level' => 'ERROR', 'http.path' => '/pay', 'http.status' => 502, 'error' => 'timeout'}],
  ['api', '20240301T113000', {'level' => 'INFO', 'user' => '韩梅梅'}],
  ['db', '20240301T100500', {'level' => 'WARN', 'query.millis' => 1830}],
].each_with_index do |event, sequence|
  # The sequence number keeps two events of one second apart.
  row = format('%s:%s:%06d', event[0], event[1], sequence)
  event[2].each { |field, value| logs.put row, "e:#{field}", value }
end

puts 'The HTTP fields of one hour of one service'
logs.scan STARTROW => 'api:20240301T10', STOPROW => 'api:20240301T11', FILTER => "ColumnPrefixFilter('http.')"

# Without the first true, every event that has no status would pass as well.
puts 'Server errors'
logs.scan FILTER => "SingleColumnValueFilter('e', 'http.status', =, 'binaryprefix:5', true, true)"
