package extsort

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestPairsComeBackInOrderWhateverTheLimit(t *testing.T) {
	for _, limit := range []int{1, 1000, 1 << 20} {
		s := New(limit)
		defer s.Close()
		random := rand.New(rand.NewPCG(1, 2))
		var want, got []string
		for range 500 {
			key := strconv.Itoa(random.IntN(300))
			want = append(want, key)
			if err := s.Add([]byte(key), []byte("of "+key)); err != nil {
				t.Fatal(err)
			}
		}
		err := s.Each(func(key, value []byte) error {
			if got = append(got, string(key)); string(value) != "of "+string(key) {
				t.Errorf("key %q has the value %q", key, value)
			}
			return nil
		})
		if slices.Sort(want); err != nil || !slices.Equal(got, want) {
			t.Errorf("limit %d: got %v, %v; want %v", limit, got, err, want)
		}
	}
}
