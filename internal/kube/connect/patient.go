package connect

import (
	"bytes"
	"io"
	"net/http"
)

// patient presents a refusal by admission that is not ready as a 429, which client-go sends again. Nothing has been stored then.
type patient struct{ next http.RoundTripper }

func (p patient) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := p.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	if bytes.Contains(body, []byte(AdmissionNotReady)) {
		response.StatusCode = http.StatusTooManyRequests
		response.Header.Set("Retry-After", "1")
	}
	return response, nil
}
