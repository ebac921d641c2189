package pace

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestFreshSharesOnlyAGoodReadThatBeganAfterTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fresh Fresh[int]
		reads := 0
		read := func() (int, error) {
			reads++
			time.Sleep(10 * time.Second)
			if reads == 3 {
				return -1, errors.New("refused")
			}
			return reads, nil
		}
		arrivals := []int{0, 1, 2, 3, 11, 12, 13, 99}
		got := make([]int, len(arrivals))
		var callers sync.WaitGroup
		for i, second := range arrivals {
			callers.Go(func() {
				time.Sleep(time.Duration(second) * time.Second)
				got[i], _ = fresh.Read(t.Context(), read)
			})
		}
		callers.Wait()
		if want := []int{1, 2, 2, 2, -1, 4, 4, 5}; !slices.Equal(got, want) {
			t.Errorf("the callers got the reads %v, want %v", got, want)
		}
	})
}
