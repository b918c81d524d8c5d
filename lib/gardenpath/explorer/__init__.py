"""The explorer. A `sentence` is what the model makes of typed text, an `atlas` knows a run's features
and a `session` holds what the user has chosen. `actions` change that, `page` draws it, and `app` or
`notebook` carries the one to the other."""
