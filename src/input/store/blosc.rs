//! Gives zarrs the HDF5 crate's blosc decoder, since zarrs' own would need a C++ compiler.

use std::borrow::Cow;
use std::sync::Arc;

use zarrs::array::codec::api::{
    Codec, CodecMetadataOptions, CodecPluginV2, CodecPluginV3, CodecTraits, CodecTraitsV2, CodecTraitsV3,
    PartialDecoderCapability, PartialEncoderCapability,
};
use zarrs::array::{
    ArrayBytesRaw, BytesRepresentation, BytesToBytesCodecTraits, CodecError, CodecOptions, RecommendedConcurrency,
};
use zarrs::metadata::{Configuration, v2::MetadataV2, v3::MetadataV3};
use zarrs::plugin::{PluginCreateError, ZarrVersion};

/// A frame says how it was packed, so the codec's settings are not needed.
#[derive(Debug)]
struct Blosc;

zarrs::plugin::impl_extension_aliases!(Blosc, v3: "blosc", v2: "blosc");
inventory::submit!(CodecPluginV2::new::<Blosc>());
inventory::submit!(CodecPluginV3::new::<Blosc>());

impl CodecTraitsV2 for Blosc {
    fn create(_: &MetadataV2) -> Result<Codec, PluginCreateError> {
        Ok(Codec::BytesToBytes(Arc::new(Self)))
    }
}

impl CodecTraitsV3 for Blosc {
    fn create(_: &MetadataV3) -> Result<Codec, PluginCreateError> {
        Ok(Codec::BytesToBytes(Arc::new(Self)))
    }
}

impl CodecTraits for Blosc {
    fn as_any(&self) -> &dyn std::any::Any {
        self
    }

    fn configuration(&self, _: ZarrVersion, _: &CodecMetadataOptions) -> Option<Configuration> {
        None
    }

    fn partial_decoder_capability(&self) -> PartialDecoderCapability {
        PartialDecoderCapability { partial_read: false, partial_decode: false }
    }

    fn partial_encoder_capability(&self) -> PartialEncoderCapability {
        PartialEncoderCapability { partial_encode: false }
    }
}

impl BytesToBytesCodecTraits for Blosc {
    fn into_dyn(self: Arc<Self>) -> Arc<dyn BytesToBytesCodecTraits> {
        self
    }

    fn recommended_concurrency(&self, _: &BytesRepresentation) -> Result<RecommendedConcurrency, CodecError> {
        Ok(RecommendedConcurrency::new_maximum(1))
    }

    fn encoded_representation(&self, _: &BytesRepresentation) -> BytesRepresentation {
        BytesRepresentation::UnboundedSize
    }

    fn encode<'a>(&self, _: ArrayBytesRaw<'a>, _: &CodecOptions) -> Result<ArrayBytesRaw<'a>, CodecError> {
        Err("blosc is only read".into())
    }

    fn decode<'a>(
        &self,
        frame: ArrayBytesRaw<'a>,
        expected: &BytesRepresentation,
        _: &CodecOptions,
    ) -> Result<ArrayBytesRaw<'a>, CodecError> {
        // The second word of the header is the unpacked size.
        let claimed = frame.as_chunks().0.get(1).map_or(0, |&word| u32::from_le_bytes(word));
        let size = expected.size().unwrap_or(u64::MAX).min(claimed.into());
        let mut bytes = bytemuck::try_zeroed_vec(size as usize).map_err(|()| "a chunk is too large for the memory")?;
        rust_hdf5::blosc_decompress_ctx(&frame, &mut bytes, 1).map_err(|error| error.to_string())?;
        Ok(Cow::Owned(bytes))
    }
}
