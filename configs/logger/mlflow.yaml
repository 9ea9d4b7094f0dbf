_target_: embedlab.trainer.MLflowLogger
experiment: embedlab
tracking_uri: null # null: use MLFLOW_TRACKING_URI, or else MLflow's default
