package oracle

import "weir/internal/row"

// decodeChange fills into with the row of a Debezium change event, and returns that row's text.
func decodeChange(value []byte, into fields, isTable bool) (object string, deletes bool, why reason) {
	if _, why := decodeObject(value, into); why != accepted {
		return "", false, why
	}
	if payload := into["payload"]; payload != nil && into["op"] == nil {
		if string(payload) == "null" {
			return "", false, skipped
		}
		if _, why := decodeObject(payload, into); why != accepted {
			return "", false, why
		}
	}
	switch op := jsonValue(row.View(into["op"])).String(); {
	case op == "c" || op == "u" || op == "r":
		object, why = decodeObject(into["after"], into)
		return object, false, why
	case op == "d" && isTable:
		object, why = decodeObject(into["before"], into)
		return object, true, why
	case op == "m" || !isTable && (op == "d" || op == "t"):
		return "", false, skipped
	}
	return "", false, reasonMalformed
}
