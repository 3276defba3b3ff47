package shop

import (
	"context"
	"fmt"
	"time"
)

// AddSamples stores some products, reviews and orders.
func (s *Service) AddSamples(ctx context.Context) error {
	var rows []productRow
	for i, p := range []Product{
		{Name: "陶瓷马克杯", Price: "9", Stock: 120, Description: "350 毫升，可以放进微波炉和洗碗机。"},
		{Name: "方格笔记本", Price: "25", Stock: 80, Description: "A5，160 页，可以摊平书写。"},
		{Name: "电热水壶", Price: "99.5", Stock: 14, Description: "1.5 升不锈钢内胆，水开后自动断电。"},
		{Name: "西湖龙井", Price: "100", Stock: 36, Description: "明前绿茶，100 克罐装。"},
		{Name: "保温水壶", Price: "100.5", Stock: 3, Description: "750 毫升，保温十二小时。"},
		{Name: "机械键盘", Price: "250", Stock: 22, Description: "87 键茶轴，支持蓝牙和有线连接。"},
		{Name: "降噪耳机", Price: "1000", Stock: 9, Description: "头戴式，一次充电可用四十小时。"},
		{Name: "4K 显示器", Price: "2100", Stock: 5, Description: "27 英寸，一根 USB-C 线即可供电和传输画面。"},
		{Name: "Desk Lamp", Price: "139", Stock: 18, Description: "Dimmable, with warm and cool light."},
		{Name: "双肩背包", Price: "189", Stock: 27, Description: "防泼水面料，放得下 16 英寸笔记本电脑。"},
		{Name: "Wireless Mouse", Price: "119", Stock: 0, Description: "Quiet buttons; pairs with three computers."},
		{Name: "紫砂茶壶", Price: "368", Stock: 6, Description: "宜兴紫砂，220 毫升。"},
		{Name: "移动硬盘", Price: "459", Stock: 15, Description: "2 TB，适合存放备份。"},
		{Name: "人体工学椅", Price: "1299", Stock: 4, Description: "网布靠背，腰托和扶手可以调节。"},
	} {
		p.ID = i + 1
		rows = append(rows, productRow{Product: p, Reviews: map[string][]byte{}, Endings: endings(p.Name)})
	}
	for i, r := range []struct {
		product    int
		user, name string
		stars      int
		text       string
	}{
		{3, "lina", "李娜", 5, "烧水很快，声音也不大，宿舍用正合适。"},
		{3, "bob", "Bob Miller", 4, "Boils fast. The cord could be longer."},
		{3, "wang", "王建国", 4, "放在办公室用了一个月，没有异味。"},
		{1, "zhangwei", "张伟", 5, "便宜又结实。"},
		{4, "chen", "陈静", 5, "香气很正，会回购。"},
		{6, "zhangwei", "张伟", 4, "手感不错，在图书馆用有点吵。"},
		{7, "lina", "李娜", 5, "戴上以后地铁里也能看书。"},
		{9, "bob", "Bob Miller", 3, "Bright enough, but the base wobbles."},
	} {
		if err := rows[r.product-1].put(Review{r.user, r.name, r.stars, r.text, time.Now().AddDate(0, 0, -1-i)}); err != nil {
			return err
		}
	}
	var orders []Order
	for i := range 30 {
		row, user := &rows[i*3%len(rows)], []string{"lina", "bob", "wang", "zhangwei", "chen"}[i%5]
		order := Order{9001 + i, user, fmt.Sprint("sample", i), row.ID, 1 + i%3/2, row.Name, row.Price, time.Now().Add(time.Duration(i-30) * 17 * time.Hour)}
		orders, row.Sales = append(orders, order), row.Sales+order.Quantity
	}
	if err := s.rows.Put(ctx, rows...); err != nil {
		return err
	}
	return s.orders.Put(ctx, orders...)
}
