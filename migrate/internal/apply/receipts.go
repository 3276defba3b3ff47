package apply

import (
	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/expiry"
)

// addReceipts adds those of the cells that expire, so that the journal covers them too.
func (w writes) addReceipts(ledger *expiry.Ledger) {
	var receipts []cell.Row
	for table, rows := range w {
		for _, row := range rows {
			if receipt := ledger.Receipt(table, row); !receipt.Empty() {
				receipts = append(receipts, receipt)
			}
		}
	}
	if len(receipts) > 0 {
		w[ledger.Table] = receipts
	}
}
