//! The two forms of each copy.

/// Exports a copy under the names that wait for it, and under those that take a stream as well.
macro_rules! export_copies {
    ($(
        #[names($($name:ident),+ $(,)?)]
        #[in_stream($($stream_name:ident),* $(,)?)]
        $visibility:vis fn $function:ident(
            $session:ident: &mut Session, $($parameter:ident: $type:ty),+ $(,)?
        ) -> Result<Transfer> $body:block
    )*) => {$(
        $visibility fn $function($session: &mut Session, $($parameter: $type),+) -> Result<Transfer>
            $body

        const _: () = {
            export!(
                #[names($($name),+)]
                unsafe fn now(call: Call, $($parameter: $type),+) -> Status {
                    let mut session = call.session_despite_fault()?;
                    let transfer = $function(&mut session, $($parameter),+)?;
                    session.copy(transfer)
                }

                #[names($($stream_name),*)]
                unsafe fn in_stream(call: Call, $($parameter: $type,)+ stream: Handle) -> Status {
                    let mut session = call.session()?;
                    let transfer = $function(&mut session, $($parameter),+)?;
                    session.copy_in_stream(transfer, stream)
                }
            );
        };
    )*};
}

pub(super) use export_copies;
