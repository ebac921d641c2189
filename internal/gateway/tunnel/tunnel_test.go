package tunnel

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestReadAheadKeepsEveryByteAndTheError(t *testing.T) {
	data, broken := noise(3*bufferSize+7), errors.New("broken")
	got, err := io.ReadAll(ReadAhead(io.NopCloser(io.MultiReader(iotest.HalfReader(bytes.NewReader(data)), iotest.ErrReader(broken)))))
	if !bytes.Equal(got, data) || !errors.Is(err, broken) {
		t.Errorf("got %d of %d bytes and the error %v", len(got), len(data), err)
	}
}

func TestReadAheadJoinsPiecesWithinABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := bytes.NewReader(noise(10 * bufferSize))
		body := ReadAhead(io.NopCloser(iotest.OneByteReader(source)))
		defer body.Close() // The test fails if that leaves a goroutine behind.
		synctest.Wait()
		if taken := int(source.Size()) - source.Len(); taken != bufferSize {
			t.Errorf("%d bytes were read ahead, want %d", taken, bufferSize)
		}
		if n, err := body.Read(make([]byte, bufferSize)); n != bufferSize {
			t.Errorf("one read gave %d bytes, and the error %v", n, err)
		}
	})
}

func TestTunnelCarriesAnswersOfAnySize(t *testing.T) {
	opened := make(chan *Tunnel, 1)
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !(Replica{ID: "only", Count: 1}).Greet(w, r) {
			return
		}
		if tunnel, err := Accept(t.Context(), w, r); err == nil {
			opened <- tunnel
		}
	}))
	t.Cleanup(gateway.Close)
	failed := make(chan error, 100)
	dialer := Dialer{
		Callbacks: &Callbacks{},
		Gateway:   gateway.URL, Client: func() (*http.Client, error) { return gateway.Client(), nil }, Failed: func(err error) { failed <- err },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked, _ := io.ReadAll(r.Body)
			_, _ = w.Write(asked)
		}),
	}
	go dialer.Run(t.Context())
	var client http.Client
	select {
	case tunnel := <-opened:
		client.Transport = tunnel.Transport
	case err := <-failed:
		t.Fatal(err)
	}

	for _, size := range []int{0, 1, 4096, bufferSize + 1, 3 * window} {
		answer, err := client.Post("http://agent/", "", bytes.NewReader(noise(size)))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(answer.Body)
		if err = errors.Join(err, answer.Body.Close()); err != nil || !bytes.Equal(got, noise(size)) {
			t.Errorf("%d bytes came back as %d, with the error %v", size, len(got), err)
		}
	}
}
