# Trades are kept for a year. A TTL only deletes, so they are copied to an archive
# that has none, well before they expire:
#
#   widerow copy --from STORE --to STORE trades --into trades_archive
DAY = 24 * 3600
trades = create 'trades', {NAME => 't', TTL => 365 * DAY}
create 'trades_archive', {NAME => 't', COMPRESSION => 'GZ'}

# A cell's age counts from its timestamp, so each carries the time of its trade.
{'ACME:0001' => 360, 'ACME:0002' => 180, 'ACME:0003' => 1}.each do |row, days_ago|
  traded = (Time.now.to_i - days_ago * DAY) * 1000
  trades.put row, 't:price', '101.25', traded
  trades.put row, 't:quantity', 300, traded
end
trades.count
