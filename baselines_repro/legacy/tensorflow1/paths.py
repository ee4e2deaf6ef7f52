"""Where each old path is served from. `finder` explains the notation.

TensorFlow 2 still carries, for its own use, the Keras of 2020 and the tf.layers and cells that were built on it.
"""

_V1, _OWN = "tensorflow._api.v2.compat.v1", "baselines_repro.legacy.tensorflow1"
_PYTHON = "tensorflow.python"
_KERAS, _CELLS = f"{_PYTHON}.keras", f"{_PYTHON}.keras.layers.legacy_rnn.rnn_cell_impl"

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
    "avg_pool2d,flatten,dropout,softmax,one_hot_encoding,repeat,stack",
    f"{_OWN}.contrib_normalizers:layer_norm,batch_norm",
)
_VARIABLES = [
    f"{_OWN}.contrib_framework:model_variable,get_variables,get_trainable_variables,get_model_variables,"
    "get_variables_to_restore,get_name_scope",
    f"{_V1}.train:get_global_step,get_or_create_global_step,create_global_step",
]
_KERAS_PARTS = {
    "": [
        f"{_KERAS}.models:Input,Model,Sequential",
        f"{_KERAS}:__version__,activations,backend,callbacks,constraints,initializers,losses,metrics,models,regularizers",
    ],
    ".layers": [
        f"{_KERAS}.layers",
        f"{_KERAS}.layers.recurrent:GRU,GRUCell,LSTM,LSTMCell",
        f"{_OWN}.normalization:BatchNormalization,LayerNormalization",
    ],
    ".optimizers": [
        f"{_KERAS}.optimizers:get,serialize,deserialize",
        f"{_KERAS}.optimizer_v2.optimizer_v2:Optimizer=OptimizerV2",
        f"{_KERAS}.optimizer_v2.gradient_descent:SGD",
        f"{_KERAS}.optimizer_v2:schedules=learning_rate_schedule",
        *(
            f"{_KERAS}.optimizer_v2.{name.lower()}:{name}"
            for name in ("Adadelta", "Adagrad", "Adam", "Adamax", "Nadam")
        ),
        f"{_KERAS}.optimizer_v2.rmsprop:RMSprop",
    ],
    ".utils": [
        "keras.utils:to_categorical,normalize",
        f"{_KERAS}.utils.generic_utils:Progbar,CustomObjectScope,custom_object_scope,get_custom_objects",
        f"{_KERAS}.utils.data_utils:Sequence",
    ],
}

PATHS = {
    "tensorflow": [_V1, f"{_OWN}.mode:__version__=VERSION,VERSION,disable_v2_behavior"],
    "tensorflow.version": [f"{_V1}.version", f"{_OWN}.mode:VERSION"],
    "tensorflow.compat": [f"{_V1}.compat", f"{_OWN}.mode:v1"],
    "tensorflow.layers": [f"{_PYTHON}.layers.layers", f"{_PYTHON}.layers.base:InputSpec", _BATCH_NORM],
    "tensorflow.nn": [f"{_V1}.nn"],
    "tensorflow.nn.rnn_cell": [_CELLS],
    **{f"tensorflow.keras{part}": sources for part, sources in _KERAS_PARTS.items()},
    "tensorflow.keras.layers.normalization": [f"{_OWN}.normalization:BatchNormalization"],
    "tensorflow.contrib.distributions": [
        f"{_V1}.distributions",
        f"{_OWN}.contrib_distributions:MultivariateNormalDiag",
    ],
    "tensorflow.contrib.framework": [
        _ARG_SCOPE,
        *_VARIABLES,
        f"{_V1}:is_tensor,sort,argsort",
        f"{_V1}.train:list_variables,load_variable,load_checkpoint,init_from_checkpoint",
        f"{_PYTHON}.framework.smart_cond:smart_cond",
        f"{_PYTHON}.util:nest",
    ],
    "tensorflow.contrib.framework.python.ops": [_ARG_SCOPE],
    "tensorflow.contrib.layers": [*_LAYERS, _INITIALIZERS, _REGULARIZERS],
    "tensorflow.contrib.layers.python.layers": [*_LAYERS, _INITIALIZERS, _REGULARIZERS],
    "tensorflow.contrib.layers.python.layers.initializers": [_INITIALIZERS],
    "tensorflow.contrib.layers.python.layers.layers": [*_LAYERS],
    "tensorflow.contrib.layers.python.layers.regularizers": [_REGULARIZERS],
    "tensorflow.contrib.rnn": [_CELLS, f"{_V1}.nn:static_rnn,static_bidirectional_rnn"],
    "tensorflow.contrib.slim": [*_LAYERS, _INITIALIZERS, _REGULARIZERS, _ARG_SCOPE, *_VARIABLES],
    "tensorflow.contrib.slim.layers": [*_LAYERS],
    "tensorflow.contrib.staging": [f"{_PYTHON}.ops.data_flow_ops:StagingArea"],
    # Internals are TensorFlow 2's own. These have lost names that scripts used, or lead to one that has.
    **{path: [path] for path in ("tensorflow.core", _PYTHON, f"{_PYTHON}.layers", f"{_PYTHON}.ops", _KERAS)},
    f"{_KERAS}.layers": _KERAS_PARTS[".layers"],
    f"{_KERAS}.optimizers": _KERAS_PARTS[".optimizers"],
    f"{_PYTHON}.layers.normalization": [_BATCH_NORM],
    f"{_PYTHON}.ops.rnn_cell": [_CELLS],
    f"{_PYTHON}.ops.rnn_cell_impl": [_CELLS],
    f"{_PYTHON}.pywrap_tensorflow": [
        f"{_PYTHON}.pywrap_tensorflow",
        f"{_V1}.train:NewCheckpointReader",
        f"{_PYTHON}.client._pywrap_events_writer:EventsWriter",  # For projects' copies of Baselines' logger.
    ],
}

LACKING = {
    "tensorflow.estimator": "TensorFlow has removed estimators.",
    "tensorflow.keras.applications": "Its networks were downloads.",
    "tensorflow.examples": "Its data sets were downloads.",
    "tensorflow.contrib.eager": "Old scripts run in graph mode.",
    "tensorflow.contrib.cudnn_rnn": "Use tf.nn.rnn_cell.LSTMCell with tf.nn.dynamic_rnn.",
    "tensorflow.contrib.rnn.LSTMBlockCell": "Use tf.nn.rnn_cell.LSTMCell, which has the same variables.",
    "tensorflow.contrib.layers.optimize_loss": "Use the minimize method of an optimiser in tf.train.",
}
