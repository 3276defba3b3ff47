# Run by both shells. The test defines ns, a namespace of its own, before it.
# Timestamps are given so that the output can be compared too; table "now" has
# the server's.
import org.apache.hadoop.hbase.filter.CompareFilter
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter
import org.apache.hadoop.hbase.filter.SubstringComparator
import org.apache.hadoop.hbase.filter.BinaryComparator
import org.apache.hadoop.hbase.filter.FilterList
import org.apache.hadoop.hbase.filter.PrefixFilter
import org.apache.hadoop.hbase.util.Bytes
import java.text.ParsePosition
import java.text.SimpleDateFormat
import java.util.TimeZone

create_namespace ns, 'owner' => 'tests'
name = "#{ns}:cells"
create name, {NAME => 'a', VERSIONS => 3},
  {NAME => 'b', TTL => 'FOREVER', BLOOMFILTER => 'rowcol', IN_MEMORY => 'true'}, 'gone',
  SPLITS => (1..2).map { |i| "user#{i * 3}" } + ['\xF0']
create "#{ns}:hex", 'f', {NUMREGIONS => 3, SPLITALGO => 'HexStringSplit'}
create "#{ns}:uniform", 'f', {NUMREGIONS => 3, SPLITALGO => 'UniformSplit'}
create "#{ns}:decimal", 'f', {NUMREGIONS => 3, SPLITALGO => 'DecimalStringSplit'}
now = create "#{ns}:now", 'f'
t = get_table name

# Strings and numbers.
put name, 'text', 'a:single', 'a\tb\x41\\ \'q\' #{x}', 1000
put name, 'text', 'a:double', "a\tb\x41\\ \"q\" \101\e\0\s\u4e2d \#{x} \q", 1001
put name, 'text', 'a:中文', '李雷', 60000
put name, "\x00\xFF", "a:\xFE", "\x80\x7F", 61000
put name, 'text', 'a:', 'empty qualifier', 1
put name, 'text', 'b', 'no colon', 1
put name, 'text', 'a:empty:toString', '', 1
put name, 'text', 'a:joined', 'one ' \
  'two', 1
put name, 42, 'a:numbers', [7 / 2, -7 / 2, -7 % 3, 2 ** 10, 1 + 2 * 3, 0x1F, 010, 1_000, 7 / 2.0, 1e20, 0.00001, 100.0, -2 ** 2, 2.567.round(2)].join(' '), 1
put name, 42, 'a:float', 99.5, 1
put name, 42, 'a:format', format('%05d|%-4s|%.2f|%x|%%', 42, 'ab', 1.005, 255) + '%03d' % 7 + 7.to_s.rjust(3, '0'), 1
put name, 42, 'a:methods', ['abc'.reverse, 'héllo'[1..2], 'a,b,,'.split(',').size, '12x'.to_i, 'ab' * 2, 255.to_s(2), ('08'..'11').to_a.last, %w[x y][-1]].join('|'), 1
put name, 'java', 'a:long', Bytes.toBytes(258), 1
put name, 'java', 'a:int', Bytes.toBytes(258.to_java(:int)), 1
put name, 'java', 'a:double', Bytes.toBytes(1.5), 1
put name, 'java', 'a:packed', [-2].pack('N'), 1
put name, java.lang.Long::MAX_VALUE - 1000, 'a:newest', 'first', 1

# Loops.
for i in 1..8 do
  t.put "user#{i}", 'a:age', i * i * 3, 10
  t.put "user#{i}", 'a:name', "name#{i}", 10 unless i == 4
  t.put("user#{i}", 'b:city', i.even? ? 'Paris' : 'Xi\'an', 10) if i > 2
end
3.times { |v| put name, 'versions', 'a:v', "v#{v}", 100 + v }
%w[p q r].each_with_index do |q, n|
  next if n == 1
  1.upto(3) { |v| put name, 'versions', "a:#{q}", v, v }
end
('a'..'c').each { |c| put name, "tmp_#{c}", 'b:x', c, 5; put name, "row_#{c}", 'b:x', c, 5; put name, "row_#{c}", 'gone:x', c, 5 }

# On HBase an alter flushes, which drops deleted cells, so it comes first.
alter name, {NAME => 'b', VERSIONS => 2}, {'delete' => 'gone'}, {MAX_FILESIZE => '1073741824', METADATA => {'team' => 'x'}}

# Deletes.
delete name, 'versions', 'a:v'
delete name, 'versions', 'a:p', 2
deleteall name, 'versions', 'a:r', 2
deleteall name, 'row_a'
deleteall name, 'row_b', 'b'
deleteall name, 'row_c', '', 4
deleteall name, {ROWPREFIXFILTER => 'tmp_', CACHE => 2}

puts 'BEGIN'
now.incr 'r', 'f:n'
now.incr 'r', 'f:n', -5
now.get_counter 'r', 'f:n'
now.get_counter 'r', 'f:none'
now.append 'r', 'f:s', 'ab'
now.append 'r', 'f:s', "\xFFé"
now.put 'r', 'f:ttl', 'kept', {TTL => 86400000}
scan name
scan name, {VERSIONS => 3, STARTROW => 'v', STOPROW => 'w'}
scan name, RAW => true, VERSIONS => 5, ROWPREFIXFILTER => 'versions'
scan name, STARTROW => 'user7', ENDROW => 'user2', REVERSED => true, LIMIT => 3, COLUMNS => 'a:age'
scan name, STARTROW => 'user2', STOPROW => 'user2'
scan name, STARTROW => 'user5', ROWPREFIXFILTER => 'user', COLUMN => ['b']
scan name, ROWPREFIXFILTER => 'user', REVERSED => true
scan name, TIMERANGE => [100, 1001], VERSIONS => 2
scan name, TIMESTAMP => 60000, FORMATTER => 'toString'
scan name, ROWPREFIXFILTER => 'user3', BATCH => 2, MAXLENGTH => 42
scan name, ROWPREFIXFILTER => 'user', COLUMNS => ['a:age'], FILTER => "ValueFilter(<, 'binary:30')"
scan name, ROWPREFIXFILTER => 'user', FILTER => "SingleColumnValueFilter('a', 'name', =, 'binary:name2')"
scan name, ROWPREFIXFILTER => 'user', FILTER => 'PageFilter(1) AND KeyOnlyFilter()'
city = SingleColumnValueFilter.new(Bytes.toBytes('b'), Bytes.toBytes('city'),
  CompareFilter::CompareOp.valueOf('EQUAL'), SubstringComparator.new('PAR'))
city.setFilterIfMissing(true)
scan name, FILTER => city
scan name, FILTER => org.apache.hadoop.hbase.filter.ColumnPaginationFilter.new(1, 1), ROWPREFIXFILTER => 'user'
either = FilterList.new(FilterList::Operator::MUST_PASS_ONE)
either.addFilter(PrefixFilter.new(Bytes.toBytes('user1')))
either.addFilter(PrefixFilter.new('user8'.to_java_bytes))
scan name, {FILTER => either}
get name, 'text'
get name, 'missing'
get name, "\x00\xFF"
get name, 'user3', 'b', 'a:age'
get name, 'user3', ['a', 'a:name']
get name, 'versions', {COLUMN => 'a:p', VERSIONS => 3}
get name, 'versions', {TIMESTAMP => 100}
get name, 'java', COLUMNS => ['a:long:toLong', 'a:int:toInt', 'a:double:toDouble', 'a:packed:c(org.apache.hadoop.hbase.util.Bytes).toInt']
get name, 'text', 'a:中文:toString'
count name
count name, INTERVAL => 5
count name, ROWPREFIXFILTER => 'user', FILTER => "SingleColumnValueFilter('b', 'city', =, 'binary:Paris')"
exists name
exists "#{ns}:nothing"
is_enabled name
list "#{ns}:.*"
list_namespace_tables ns
list_namespace ns
describe_namespace ns
get_splits "#{ns}:hex"
puts SimpleDateFormat.new('yyyy-MM-dd').parse('2020-01-01').getTime()
puts SimpleDateFormat.new('yy/MM/dd HH:mm:ss').parse('08/08/16 20:56:29', ParsePosition.new(0)).getTime()
puts SimpleDateFormat.new('yyyyMMddhh').parse('2019133212 and more').getTime
puts SimpleDateFormat.new("yyyy-MM-dd'T'HH:mm:ss.SSSXXX").parse('2020-01-01T08:00:00.5+08:00').getTime
puts java.util.Date.new(1218920189000).toString()
local = SimpleDateFormat.new('yyyy年M月d日 HH:mm')
local.setTimeZone(TimeZone.getTimeZone('America/New_York'))
puts local.parse('2020年11月1日 01:30').getTime, local.format(local.parse('2020年3月8日 02:30'))
puts 'END'
exit
