package figures

import "testing"

func TestRunsShowMedianAndSpread(t *testing.T) {
	for want, runs := range map[string]Runs{
		"0.0123":                   {0.012345},
		"2.5 (1–9)":                {9, 1, 3, 2},
		"12,300 (1,000–1,230,000)": {1234567, 999.9, 12345},
	} {
		if got := runs.String(); got != want {
			t.Errorf("%v is shown as %q, want %q", []float64(runs), got, want)
		}
	}
}

func TestVerdictNamesAMiss(t *testing.T) {
	if got, want := Verdict(1.49, 1.5), "1.49× | 1.5×, **missed**"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got, want := Verdict(3, 3), "3× | 3×"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
