package apply

import (
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/expiry"
)

// addReceipts adds those of the cells that expire, so that the journal covers them too.
func (w *writes) addReceipts(ledger *expiry.Ledger) {
	var receipts []cell.Row
	for _, tables := range w {
		for table, rows := range tables {
			for _, row := range rows {
				if receipt := ledger.Receipt(table, row); !receipt.Empty() {
					receipts = append(receipts, receipt)
				}
			}
		}
	}
	for _, receipt := range receipts {
		w.add(rowsPhase, ledger.Table, receipt)
	}
}
