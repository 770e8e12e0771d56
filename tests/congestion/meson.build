# congestion
