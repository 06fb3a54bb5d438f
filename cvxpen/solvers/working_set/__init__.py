"""One solver for every smooth loss with a lasso, elastic net or group penalty, and bounds.

`path` picks working sets and checks them against all columns, several lams to a pass. On each,
`descent` alternates `sweeps` of coordinate descent with `newton` steps on the active set.
"""
