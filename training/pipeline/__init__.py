"""The stages in order: data, fit, export, calibrate, evaluate, report and track."""
