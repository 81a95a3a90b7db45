// Package docs runs the examples of the README and of docs/.
package docs
