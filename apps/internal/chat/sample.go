package chat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// AddSamples stores some conversations of the last weeks.
func (s *Service) AddSamples(ctx context.Context) error {
	var messages []Message
	talk := func(a, b string, ago time.Duration, lines ...string) {
		for i, line := range lines {
			if line != "" {
				sent := time.Now().Add(time.Duration(i)*2*time.Minute - ago)
				messages = append(messages, Message{Sender: a, Recipient: b, Sent: sent, ID: fmt.Sprint("sample", len(messages)), Content: line})
			}
			a, b = b, a
		}
	}
	const day = 24 * time.Hour
	talk("zhangwei", "lina", 12*day, "这学期你选了哪些课？", "数据库系统、高等数学，还有线性代数。", "王老师的课难吗？", "作业不少，但是讲得很清楚。", "那我也选一个。", "快点，名额不多了。")
	talk("lina", "zhangwei", 8*day, "实验一做完了吗？", "还差行键设计那一题。", "把收件人放在最前面，收件箱就是一个连续的范围。", "那时间戳呢？", "倒序存，最新的消息排在前面。", "明白了，谢谢！")
	talk("zhangwei", "lina", 3*day, "周六去爬香山吗？", "好啊，几点出发？", "早上八点，东门集合。", "要带什么？", "水和外套就行，山上风大。", "收到。")
	talk("lina", "zhangwei", 3*time.Hour, "下午图书馆见？", "好，三楼靠窗的位置。", "我带上实验报告。", "顺便帮我带杯咖啡吧。", "", "不加糖，谢谢！")
	talk("lina", "wang", day, "王老师您好，我想申请复核数据库系统的成绩。", "好的，我看一下你的试卷。", "麻烦您了。", "复核完了，漏加了两道大题，已经改成 90 分。")
	talk("bob", "lina", 40*time.Minute, "Hi Lina! Is the HBase lab still on Wednesday?", "Yes, 14:00 in 实验楼 305.", "Great. I hear there is only one seat left.")
	talk("bob", "wang", 2*day, "Professor Wang, may I write my report in English?", "Of course. 英文也可以。")
	talk("chen", "wang", 5*time.Hour, "王老师，周五的教研会改到下午三点了。")
	talk("wang", "admin", 4*day, "请给陈静老师开通教师权限。", "已经开通了。", "谢谢！")
	err := s.inbox.Put(ctx, messages...)
	for i := range messages { // a run that was interrupted has stored some
		if err := store.ItemError(err, i); err != nil && !errors.Is(err, schema.ErrDuplicate) {
			return err
		}
	}
	// Each user has read up to their own last message, and what followed is new.
	var marks []bookmark
	for _, m := range messages {
		marks = append(marks, bookmark{m.Sender, m.Recipient, m.Sent})
	}
	return s.bookmarks.Put(ctx, marks...)
}
