package packed

import "encoding/base64"

// AsText is Append for a place that takes only UTF-8, such as Envoy's metadata.
func AsText(fields func(*Codec)) string {
	const usualSize = 512
	return base64.RawStdEncoding.EncodeToString(Append(make([]byte, 0, usualSize), fields))
}

// ReadText is Read for what AsText has returned.
func ReadText(text []byte, fields func(*Codec)) (ok bool) {
	data, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return false
	}
	_, ok = Read(data, fields)
	return ok
}
