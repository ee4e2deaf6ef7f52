"""Where each old path is served from. `finder` explains the notation.

TensorFlow 2 still carries, for its own use, the Keras of 2020 and the tf.layers and cells that were built on it.
"""

from baselines_repro.legacy.tensorflow1 import keras_paths

_V1, _OWN = "tensorflow._api.v2.compat.v1", "baselines_repro.legacy.tensorflow1"
_PYTHON = "tensorflow.python"
_CELLS = f"{_PYTHON}.keras.layers.legacy_rnn.rnn_cell_impl"

_BATCH_NORM = f"{_OWN}.layers:BatchNormalization,batch_normalization"
_ARG_SCOPE = f"{_OWN}.contrib_framework:arg_scope,add_arg_scope"
_INITIALIZERS = (
    f"{_OWN}.contrib_weights:xavier_initializer,xavier_initializer_conv2d=xavier_initializer,"
    "variance_scaling_initializer"
)
_REGULARIZERS = (
    f"{_OWN}.contrib_weights:l1_regularizer,l2_regularizer,l1_l2_regularizer,sum_regularizer,apply_regularization"
)
_LAYERS = (
    f"{_OWN}.contrib_layers:fully_connected,linear,relu,convolution,conv1d,conv2d,conv3d,convolution1d=conv1d,"
    "convolution2d=conv2d,convolution3d=conv3d,conv2d_transpose,convolution2d_transpose=conv2d_transpose,max_pool2d,"
    "avg_pool2d,flatten,dropout,softmax,one_hot_encoding,repeat,stack,relu6,separable_conv2d,bias_add,embed_sequence,"
    "separable_convolution2d=separable_conv2d,spatial_softmax",
    f"{_OWN}.contrib_normalizers:layer_norm,instance_norm,batch_norm",
)
_OPTIMIZE_LOSS = f"{_OWN}.contrib_training:optimize_loss,OPTIMIZER_CLS_NAMES,OPTIMIZER_SUMMARIES"
_VARIABLES = [
    f"{_OWN}.contrib_framework:model_variable,get_variables,get_trainable_variables,get_model_variables,"
    "get_variables_to_restore,get_variables_by_name,get_variables_by_suffix,get_local_variables,get_name_scope",
    f"{_V1}.train:get_global_step,get_or_create_global_step,create_global_step",
]
_CONTRIB_LAYERS = [
    *_LAYERS,
    _INITIALIZERS,
    _REGULARIZERS,
    _OPTIMIZE_LOSS,
    f"{_OWN}.contrib_summaries:summarize_activation,summarize_activations,summarize_tensor,summarize_tensors,"
    "summarize_collection,summarize_variables,summarize_weights,summarize_biases",
]
_LOSSES = f"{_V1}.losses:add_loss,get_losses,get_regularization_losses,get_total_loss"
_GRADIENTS = f"{_OWN}.contrib_training:clip_gradient_norms,multiply_gradients"

# For `type(x) is tf.Tensor`. Today's class of that name is only a base of a graph's tensors.
_TENSOR = f"{_PYTHON}.framework.ops:Tensor=SymbolicTensor"

# Internals are TensorFlow 2's own, with the names that it has since moved.
_MOVED = {
    "framework.ops": [_TENSOR, f"{_V1}:IndexedSlices"],
    "ops.array_ops": [f"{_V1}:stack,unstack"],
    "ops.control_flow_ops": [f"{_V1}:Assert,case,cond,switch_case,while_loop"],
    "ops.nn": [f"{_V1}.nn:dynamic_rnn,static_rnn,raw_rnn,bidirectional_dynamic_rnn"],
    "ops.random_ops": [f"{_V1}:random_crop"],
    "ops.variables": [f"{_V1}:VariableV1=Variable,is_variable_initialized", f"{_PYTHON}.ops.ref_variable:RefVariable"],
    "util.nest": [f"{_PYTHON}.util.nest:is_sequence=is_nested"],
    "pywrap_tensorflow": [
        f"{_V1}.train:NewCheckpointReader",
        f"{_PYTHON}.client._pywrap_events_writer:EventsWriter",  # For projects' copies of Baselines' logger.
    ],
    **{package: [] for package in ("framework", "layers", "ops", "training", "util")},
}

PATHS = {
    "tensorflow": [_V1, _TENSOR, f"{_OWN}.mode:__version__=VERSION,VERSION"],
    "tensorflow.version": [f"{_V1}.version", f"{_OWN}.mode:VERSION"],
    "tensorflow.compat": [f"{_V1}.compat", f"{_OWN}.mode:v1"],
    "tensorflow.layers": [f"{_PYTHON}.layers.layers", f"{_PYTHON}.layers.base:InputSpec", _BATCH_NORM],
    "tensorflow.nn": [f"{_V1}.nn"],
    "tensorflow.nn.rnn_cell": [_CELLS],
    "tensorflow.contrib.checkpoint": [f"{_PYTHON}.trackable.autotrackable:Checkpointable=AutoTrackable"],
    "tensorflow.contrib.data": [
        f"{_V1}.data.experimental:map_and_batch,shuffle_and_repeat,parallel_interleave,prefetch_to_device,unbatch,"
        "ignore_errors,sample_from_datasets,choose_from_datasets,Counter,AUTOTUNE"
    ],
    "tensorflow.contrib.distributions": [
        f"{_V1}.distributions",
        f"{_OWN}.contrib_distributions:Independent,MultivariateNormalDiag,MultivariateNormalTriL,"
        "MultivariateNormalFullCovariance,OneHotCategorical,RelaxedOneHotCategorical,MixtureSameFamily,Chi2",
        f"{_PYTHON}.ops.distributions.normal:NormalWithSoftplusScale",
        f"{_PYTHON}.ops.distributions.beta:BetaWithSoftplusConcentration",
        f"{_PYTHON}.ops.distributions.util:fill_triangular,matrix_diag_transform,softplus_inverse",
    ],
    "tensorflow.contrib.framework": [
        _ARG_SCOPE,
        *_VARIABLES,
        f"{_V1}:is_tensor,sort,argsort",
        f"{_V1}.train:list_variables,load_variable,load_checkpoint,init_from_checkpoint",
        f"{_PYTHON}.framework.smart_cond:smart_cond",
    ],
    "tensorflow.contrib.framework.nest": [f"{_PYTHON}.util.nest", *_MOVED["util.nest"]],
    "tensorflow.contrib.framework.python.ops": [_ARG_SCOPE],
    "tensorflow.contrib.layers": _CONTRIB_LAYERS,
    "tensorflow.contrib.layers.python.layers": _CONTRIB_LAYERS,
    "tensorflow.contrib.layers.python.layers.initializers": [_INITIALIZERS],
    "tensorflow.contrib.layers.python.layers.layers": [*_LAYERS],
    "tensorflow.contrib.layers.python.layers.optimizers": [_OPTIMIZE_LOSS],
    "tensorflow.contrib.layers.python.layers.regularizers": [_REGULARIZERS],
    "tensorflow.contrib.losses": [_LOSSES],
    "tensorflow.contrib.opt": [
        f"{_OWN}.contrib_optimizers:AdamWOptimizer,MomentumWOptimizer,NadamOptimizer,ScipyOptimizerInterface,"
        "DecoupledWeightDecayExtension,extend_with_decoupled_weight_decay"
    ],
    "tensorflow.contrib.predictor": [f"{_OWN}.contrib_predictor:from_saved_model=SavedModelPredictor"],
    "tensorflow.contrib.rnn": [
        _CELLS,
        f"{_V1}.nn:static_rnn,static_bidirectional_rnn",
        f"{_OWN}.contrib_cells:LSTMBlockCell,GRUBlockCell,LayerNormBasicLSTMCell,OutputProjectionWrapper",
    ],
    "tensorflow.contrib.slim": [*_CONTRIB_LAYERS, _ARG_SCOPE, *_VARIABLES],
    "tensorflow.contrib.slim.layers": [*_LAYERS],
    "tensorflow.contrib.slim.learning": [f"{_OWN}.contrib_training:create_train_op", _GRADIENTS],
    "tensorflow.contrib.slim.losses": [_LOSSES],
    "tensorflow.contrib.slim.model_analyzer": [f"{_OWN}.contrib_summaries:analyze_vars"],
    "tensorflow.contrib.staging": [f"{_PYTHON}.ops.data_flow_ops:StagingArea"],
    "tensorflow.contrib.summary": [
        f"{_PYTHON}.ops.summary_ops_v2:create_file_writer,initialize,flush,scalar,histogram,image,generic,graph=graph_v1,"
        "all_summary_ops=all_v2_summary_ops,always_record_summaries,never_record_summaries,should_record_summaries,"
        "record_summaries_every_n_global_steps,summary_writer_initializer_op"
    ],
    "tensorflow.contrib.training": [f"{_OWN}.hparams:HParams", _GRADIENTS],
    **{path: [path] for path in ("tensorflow.core", _PYTHON)},
    **{f"{_PYTHON}.{path}": [f"{_PYTHON}.{path}", *sources] for path, sources in _MOVED.items()},
    f"{_PYTHON}.layers.normalization": [_BATCH_NORM],
    f"{_PYTHON}.ops.rnn_cell": [_CELLS],
    f"{_PYTHON}.ops.rnn_cell_impl": [_CELLS],
    f"{_PYTHON}.training.training_ops": [f"{_PYTHON}.ops.gen_training_ops"],
    f"{_PYTHON}.training.tracking.base": [f"{_PYTHON}.trackable.base"],
    f"{_PYTHON}.training.tracking.data_structures": [f"{_PYTHON}.trackable.data_structures"],
    f"{_PYTHON}.training.tracking.tracking": [f"{_PYTHON}.trackable.autotrackable"],
    **keras_paths.PATHS,
}

LACKING = {
    "tensorflow.estimator": "TensorFlow has removed estimators.",
    "tensorflow.examples": "Its data sets were downloads.",
    "tensorflow.contrib.eager": "Old scripts run in graph mode.",
    "tensorflow.contrib.cudnn_rnn": "Use tf.nn.rnn_cell.LSTMCell with tf.nn.dynamic_rnn.",
    "tensorflow.contrib.graph_editor": "Build the graph again from the new inputs, in a scope with reuse=True.",
    **dict.fromkeys(
        ("tensorflow.contrib.losses", "tensorflow.contrib.slim.losses"),
        "Use tf.losses, which takes the labels before the predictions.",
    ),
    **{
        f"tensorflow.contrib.distributions.{name}": "Install tensorflow-probability and tf-keras, and use its own."
        for name in ("bijectors", "TransformedDistribution", "ConditionalTransformedDistribution", "percentile")
    },
    **keras_paths.LACKING,
}
