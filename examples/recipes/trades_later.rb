# Taking a month off the TTL does to the oldest trade what a month of waiting would.
alter 'trades', NAME => 't', TTL => 335 * 24 * 3600
major_compact 'trades'

puts 'Live trades'
scan 'trades', COLUMNS => 't:price'
puts 'Archived trades'
scan 'trades_archive', COLUMNS => 't:price'
